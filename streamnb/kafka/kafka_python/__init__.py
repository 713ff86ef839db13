"""The port on kafka-python."""

from streamnb.kafka.kafka_python.admin import Admin
from streamnb.kafka.kafka_python.consumer import Consumer
from streamnb.kafka.kafka_python.producer import Producer
from streamnb.kafka.port import Client

CLIENT = Client("kafka-python", Admin, Consumer, Producer)
