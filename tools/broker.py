"""One Apache Kafka broker in KRaft mode on 127.0.0.1, run from its Maven Central jars."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from confluent_kafka import admin

from tools.certificates import Certificates
from tools.process import Process, free_port
from tools.programs import CACHE, cache_lock, require, run

KAFKA_4 = "4.4.0"
KAFKA_3 = "3.9.2"

_HERE = Path(__file__).parent
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 5000,
    # A killed broker may register again only when its old session has run out.
    "broker.session.timeout.ms": 6000,
    "broker.heartbeat.interval.ms": 500,
}


def jars(version: str) -> Path:
    """The folder of this version's jars, which are fetched once."""
    folder = CACHE / f"kafka-{version}"
    if folder.exists():
        return folder
    require("java")
    require("mvn")
    with cache_lock():
        if not folder.exists():
            print(f"Fetching Kafka {version} into {folder}", file=sys.stderr)
            partial = CACHE / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            options = (f"-Dkafka.version={version}", "-DincludeScope=runtime", f"-DoutputDirectory={partial}")
            run("mvn", "-B", "-q", "-f", _HERE / "pom.xml", "dependency:copy-dependencies", *options)
            partial.rename(folder)
    return folder


def java(main_class: str, version: str = KAFKA_4, *, quick_start: bool = True) -> list[str]:
    """The command for one of Kafka's programs, such as `org.apache.kafka.tools.ConsoleProducer`."""
    options = ["-Xms256m", "-Xmx768m", f"-Dlog4j2.configurationFile={_HERE / 'log4j2.properties'}"]
    options += _QUICK_START if quick_start else ()
    return [require("java"), *options, "-cp", f"{jars(version)}/*", main_class]


class Broker(Process):
    """Keeps its data in `folder` across restarts. Long runs want `quick_start=False`, for the full JIT."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        version: str = KAFKA_4,
        properties: Mapping[str, object] | None = None,
        quick_start: bool = True,
    ) -> None:
        self.port = port or free_port()
        self.servers = f"127.0.0.1:{self.port}"
        folder.mkdir(parents=True, exist_ok=True)
        config, data = folder / "server.properties", folder.resolve() / "kafka-data"
        values = {**_ONE_NODE, **self._network(), "log.dirs": data, **(properties or {})}
        config.write_text("".join(f"{key}={value}\n" for key, value in values.items()))
        if not (data / "meta.properties").exists():
            storage = java("kafka.tools.StorageTool", version)[1:]
            cluster = ("--cluster-id", "c3RyZWFtbmItY2x1c3Rlcg")
            run("java", *storage, "format", *cluster, "--config", config, *self._accounts())
        super().__init__(
            [*java("kafka.Kafka", version, quick_start=quick_start), config], folder / "kafka.log"
        )

    def _listeners(self) -> dict[str, str]:
        return {"PLAINTEXT": self.servers}

    def _accounts(self) -> list[str]:
        return []

    def _network(self) -> dict[str, object]:
        controller, listeners = f"127.0.0.1:{free_port()}", self._listeners()
        public = ",".join(f"{protocol}://{address}" for protocol, address in listeners.items())
        protocols = ",".join(f"{protocol}:{protocol}" for protocol in listeners)
        return {
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
        }

    def ready(self) -> bool:
        return "Kafka Server started" in self.log()


class SecureBroker(Broker):
    """Has SASL (PLAIN and SCRAM), TLS and an authorizer.

    `listeners` maps each security protocol to its address. SSL wants the client's certificate. That
    certificate, `admin` and the plain `servers` may do anything; `worker` only what `allow` grants.
    """

    PASSWORDS: ClassVar = {"admin": "admin-secret", "worker": "worker-secret"}
    _SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")

    def __init__(self, folder: Path) -> None:
        self.certificates = Certificates(folder)
        protocols = ("SSL", "SASL_PLAINTEXT", "SASL_SSL")
        self.listeners = {protocol: f"127.0.0.1:{free_port()}" for protocol in protocols}
        keystore = folder / "keystore.pem"
        keystore.write_text(self.certificates.key.read_text() + self.certificates.certificate.read_text())
        properties = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:admin;User:CN=localhost",
            "sasl.enabled.mechanisms": ",".join(["PLAIN", *self._SCRAM]),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificates.ca,
            "ssl.client.auth": "required",
        }
        users = " ".join(f'user_{user}="{password}"' for user, password in self.PASSWORDS.items())
        logins = {"plain": f"plain.PlainLoginModule required {users}"}
        logins |= {mechanism.lower(): "scram.ScramLoginModule required" for mechanism in self._SCRAM}
        for listener in ("sasl_plaintext", "sasl_ssl"):
            for mechanism, login in logins.items():
                key = f"listener.name.{listener}.{mechanism}.sasl.jaas.config"
                properties[key] = f"org.apache.kafka.common.security.{login};"
        super().__init__(folder, properties=properties)

    def _listeners(self) -> dict[str, str]:
        return super()._listeners() | self.listeners

    def _accounts(self) -> list[str]:
        return [
            f"--add-scram={mechanism}=[name={user},password={password}]"
            for mechanism in self._SCRAM
            for user, password in self.PASSWORDS.items()
        ]

    def allow(self, prefix: str) -> None:
        """Let `worker` use, but not create, the topics, groups and transactional ids with this prefix."""
        kinds, operations = admin.ResourceType, admin.AclOperation
        rights = [
            (kinds.TOPIC, operations.READ),
            (kinds.TOPIC, operations.WRITE),
            (kinds.TOPIC, operations.DESCRIBE_CONFIGS),
            (kinds.GROUP, operations.READ),
            (kinds.TRANSACTIONAL_ID, operations.WRITE),
        ]
        prefixed, allow = admin.ResourcePatternType.PREFIXED, admin.AclPermissionType.ALLOW
        bindings = [
            admin.AclBinding(kind, prefix, prefixed, "User:worker", "*", operation, allow)
            for kind, operation in rights
        ]
        client = admin.AdminClient({"bootstrap.servers": self.servers})
        for future in client.create_acls(bindings).values():
            future.result(60)
