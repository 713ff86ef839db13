"""The port on confluent-kafka."""

from streamnb.kafka.confluent.admin import Admin
from streamnb.kafka.confluent.consumer import Consumer
from streamnb.kafka.confluent.producer import Producer
from streamnb.kafka.port import Client

CLIENT = Client("confluent", Admin, Consumer, Producer)
