"""Real Kafka and Redis servers without Docker, for development, tests and benchmarks."""
