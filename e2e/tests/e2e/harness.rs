//! The harness itself, where a fault in it would let other tests pass for no reason.

use std::time::Duration;

use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::json;
use tailrace_e2e::*;

#[tokio::test]
async fn the_comparison_with_a_table_notices_every_difference() {
    let db = Database::shared().await;
    db.execute(
        "CREATE TABLE t (id int, n numeric(5,2), b bytea, a text[], j jsonb, at timestamptz);
         INSERT INTO t VALUES (1, 1.5, 'hi', '{x,NULL}', '{\"k\": 1}', '2020-01-02 03:04:05Z'), (2, NULL, NULL, NULL, NULL, NULL)",
    )
    .await;
    let one =
        json!({"id": 1, "n": "1.50", "b": "aGk=", "a": ["x", null], "j": "{\"k\":1}", "at": "2020-01-02T03:04:05Z"});
    let two = json!({"id": 2});
    db.compare("t", &[two.clone(), one.clone()]).await.unwrap();
    for wrong in [vec![one.clone()], vec![one.clone(), two.clone(), two], vec![one, json!({"id": 2, "n": "0"})]] {
        assert!(db.compare("t", &wrong).await.is_err(), "{wrong:?}");
    }
}

#[tokio::test]
async fn a_client_of_the_kafka_proxy_cannot_go_around_it() {
    let kafka = Kafka::shared();
    let (proxy, name) = (kafka.proxy(), unique("proxied"));
    kafka.create_topic(&name, 2, &[]).await;
    let producer: FutureProducer = kafka.client_config().set("bootstrap.servers", proxy.address()).create().unwrap();
    let send = |value: &'static str| producer.send(FutureRecord::to(&name).key("k").payload(value), Duration::ZERO);
    let mut topic = kafka.topic(&name);
    send("1").await.unwrap();
    assert_eq!(topic.read().await.len(), 1);

    for (sent, outage) in [(1, Proxy::black_hole as fn(&Proxy)), (2, Proxy::cut)] {
        outage(&proxy);
        let mut held = Box::pin(send("2"));
        assert!(tokio::time::timeout(Duration::from_millis(300), &mut held).await.is_err());
        assert_eq!(topic.read().await.len(), sent);
        proxy.restore();
        held.await.unwrap();
        assert_eq!(topic.read().await.len(), sent + 1);
    }
}
