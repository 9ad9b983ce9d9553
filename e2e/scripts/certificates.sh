# shellcheck shell=bash
# Throwaway certificates for the stack's servers.

new_certificate() {
  local file=$1 subject=$2
  shift 2
  "$CACHE/postgres-$NEWEST_POSTGRES/bin/openssl" req -x509 -newkey rsa:2048 -nodes -days 3650 -quiet \
    -keyout "$file.key" -out "$file.crt" -subj "$subject" "$@" 2> >(grep -v "^-*$" >&2)
}

# issue FOLDER NAME SUBJECT EXTENSION: signed by FOLDER/ca.
issue() {
  new_certificate "$1/$2" "$3" -CA "$1/ca.crt" -CAkey "$1/ca.key" -addext basicConstraints=CA:FALSE -addext "$4"
}

# The server's certificate names addresses only, so `localhost` serves as a wrong host name.
make_server_certificates() {
  mkdir -p "$1"
  new_certificate "$1/ca" /CN=stack-ca
  new_certificate "$1/other-ca" /CN=other-ca
  issue "$1" server /CN=stack "subjectAltName=IP:127.0.0.1,IP:$NODE_IP"
  issue "$1" app /CN=app extendedKeyUsage=clientAuth
  cat "$1/server.key" "$1/server.crt" >"$1/server.pem"
  chmod 600 "$1/server.pem"
}
