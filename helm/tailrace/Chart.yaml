apiVersion: v2
name: tailrace
description: Change data capture from PostgreSQL to Kafka
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [cdc, postgresql, kafka, operator]
