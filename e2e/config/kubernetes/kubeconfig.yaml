apiVersion: v1
kind: Config
current-context: stack
clusters:
  - name: stack
    cluster: {server: "https://@NODE_IP@:6443", certificate-authority: "@NODE@/pki/ca.crt"}
users:
  - name: stack
    user: {client-certificate: "@NODE@/pki/@USER@.crt", client-key: "@NODE@/pki/@USER@.key"}
contexts:
  - name: stack
    context: {cluster: stack, user: stack}
