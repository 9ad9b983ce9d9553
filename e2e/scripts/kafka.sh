# shellcheck shell=bash
# Kafka: a formatted log directory to copy, a class archive that shortens start-up, and one shared broker.

# kafka_properties DATA HOST PORT
kafka_properties() {
  cat "$CONFIG/kafka.properties"
  cat <<E
node.id=1
process.roles=broker,controller
log.dirs=$1
listeners=PLAINTEXT://$2:$3,CONTROLLER://127.0.0.1:$(($3 + 1))
controller.quorum.voters=1@127.0.0.1:$(($3 + 1))
E
}

kafka_started() { grep -q 'Kafka Server started' "$1"; }

# Writes java.args and quick.args, the JVM's options for every use of these libraries, and the formatted data/.
make_kafka_template() {
  local folder=$1 port=$((KAFKA_PORT + 2)) broker
  mkdir -p "$folder"
  cat >"$folder/java.args" <<E
-cp "$(printf '%s:' "$CACHE"/kafka/*.jar)"
-Djava.net.preferIPv4Stack=true -XX:-UsePerfData
-Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS
E
  kafka_properties "$folder/data" 127.0.0.1 "$port" >"$folder/format.properties"
  "$JAVA" "@$folder/java.args" -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format -c "$folder/format.properties" \
    -t dGFpbHJhY2Utc3RhY2stMQ --add-scram 'SCRAM-SHA-256=[name=app,password=app-secret]' \
    --add-scram 'SCRAM-SHA-512=[name=app,password=app-secret]' >"$folder/format.log" 2>&1 ||
    die "Kafka could not format its storage; see $folder/format.log"

  # One start of a broker tells which classes to archive.
  cp -R "$folder/data" "$folder/trial"
  kafka_properties "$folder/trial" 127.0.0.1 "$port" >"$folder/trial.properties"
  "$JAVA" "@$folder/java.args" -XX:TieredStopAtLevel=1 "-XX:DumpLoadedClassList=$folder/classes" kafka.Kafka \
    "$folder/trial.properties" >"$folder/trial.log" 2>&1 &
  broker=$!
  (wait_for "a trial broker ($folder/trial.log)" kafka_started "$folder/trial.log") || { kill -KILL $broker && exit 1; }
  kill $broker
  wait $broker || true
  rm -r "$folder/trial"
  "$JAVA" "@$folder/java.args" -Xshare:dump "-XX:SharedClassListFile=$folder/classes" \
    "-XX:SharedArchiveFile=$folder/classes.jsa" >"$folder/archive.log" 2>&1
  echo "\"-XX:SharedArchiveFile=$folder/classes.jsa\" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" >"$folder/quick.args"
}

kafka_fetch() {
  maven_fetch kafka
  cached kafka-template "$(cat "$CACHE"/{java,kafka}.recipe)" make_kafka_template
}

# kafka_consume TOPIC [ARGS...]: becomes Kafka's console consumer, on the shared broker.
kafka_consume() {
  [ $# -gt 0 ] || die "consume needs a topic"
  require_stack
  set_enter
  exec "${ENTER[@]}" "$JAVA" "@$CACHE/kafka-template/java.args" "@$CACHE/kafka-template/quick.args" \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=off org.apache.kafka.tools.consumer.ConsoleConsumer \
    --bootstrap-server "$(stack_host):$KAFKA_PORT" --isolation-level read_committed --from-beginning \
    --command-property allow.auto.create.topics=false --formatter-property print.key=true --topic "$@"
}

kafka_up() {
  daemon_gone kafka || return 0
  [ -d "$STATE/kafka" ] || cp -R "$CACHE/kafka-template/data" "$STATE/kafka"
  kafka_properties "$STATE/kafka" "$(stack_host)" "$KAFKA_PORT" >"$STATE/kafka.properties"
  rm -f "$STATE/log/kafka.log"
  set_enter
  daemon kafka "${ENTER[@]}" "$JAVA" "@$CACHE/kafka-template/java.args" "@$CACHE/kafka-template/quick.args" \
    -Xms256m -Xmx2g kafka.Kafka "$STATE/kafka.properties"
  wait_for Kafka kafka_started "$STATE/log/kafka.log"
}
