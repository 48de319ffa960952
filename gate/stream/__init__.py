"""The Kafka loop: topics, transactions, events and metrics."""
