"""Snapshots in Redis: one hash, `<name>:snapshots:<state key>`, with a pointer and the chunks it names.

The field `pointer` has a line for each snapshot, newest first: `<id> <offset> <size> <created> <topic id>.`
The fields `<id>:0`, `<id>:1`, ... hold its bytes. An id begins with the server's time.
"""

import re
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from streamnb.errors import SettingsError, SnapshotError
from streamnb.settings.snapshots import RedisSettings
from streamnb.snapshots.store import KEPT, Entry, StoreError

CHUNK = 1 << 20
"""Small enough that one chunk neither stalls the server nor outlasts a time-out."""

_ABANDONED_SECONDS = 600
_LINE = re.compile(rb"(\d+-[0-9a-f]+) (\d{1,19}) (\d{1,19}) (\d{1,11}\.\d+) ([!-~]*)\.")

# Both scripts share this. `keep` deletes before it writes, which a full Redis allows.
_PRELUDE = f"""
local key, now = KEYS[1], tonumber(redis.call('TIME')[1])
if redis.call('TYPE', key).ok ~= 'hash' then redis.call('DEL', key) end
local function parse(lines)
  local entries = {{}}
  for line, id, offset, topic in lines:gmatch('((%d+%-%x+) (%d+) %d+ %d+%.%d+ ([!-~]*)%.)') do
    if #offset <= 19 then
      entries[#entries + 1] = {{line = line, id = id, offset = tonumber(offset), topic = topic}}
    end
  end
  return entries
end
local held = parse(redis.call('HGET', key, 'pointer') or '')
local function keep(entries, count)
  local lines, wanted = {{}}, {{}}
  for _, entry in ipairs(held) do wanted[entry.id] = false end
  for i = 1, math.min(count, #entries) do lines[i], wanted[entries[i].id] = entries[i].line, true end
  for _, field in ipairs(redis.call('HKEYS', key)) do
    local id, begun = field:match('^((%d+)%-%x+):')
    local uploading = id and wanted[id] == nil and now - begun < {_ABANDONED_SECONDS}
    if not (wanted[id] or uploading) then redis.call('HDEL', key, field) end
  end
  if #lines > 0 then redis.call('HSET', key, 'pointer', table.concat(lines, '\\n')) end
end
"""

# ARGV: how many to keep. Gives the server's time.
_TIDY = _PRELUDE + "keep(held, tonumber(ARGV[1])) return now"

# ARGV: the new line, its number of chunks, the ids to replace. Gives 1 stored, 0 behind, -1 chunks lost.
_POINT = f"""{_PRELUDE}
local new, replacing = parse(ARGV[1])[1], {{}}
for i = 3, #ARGV do replacing[ARGV[i]] = true end
local entries = {{new}}
for _, entry in ipairs(held) do
  if entry.id == new.id then return 1 end
end
for _, entry in ipairs(held) do
  if not replacing[entry.id] then
    if entry.topic == new.topic and entry.offset >= new.offset then return 0 end
    entries[#entries + 1] = entry
  end
end
for chunk = 0, ARGV[2] - 1 do
  if redis.call('HEXISTS', key, new.id .. ':' .. chunk) == 0 then return -1 end
end
keep(entries, {KEPT})
return 1
"""


class RedisStore:
    name = "redis"

    def __init__(self, settings: RedisSettings, key: str) -> None:
        self._key, self._expiry = key, int(settings.expiry)
        try:
            self._client = redis.Redis.from_url(
                settings.url.get_secret_value(),
                socket_timeout=settings.timeout,
                socket_connect_timeout=settings.timeout,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
            self._client.connection_pool.make_connection()
        except ValueError, TypeError, redis.RedisError:
            # The client's own message can quote a part of the password.
            raise SettingsError(
                "setting redis.url: expected redis://[user:password@]host[:port][/db][?option=value], "
                "with the password percent-encoded"
            ) from None

    def entries(self) -> list[Entry]:
        with _reporting():
            pointer = self._field("pointer") or b""
        return [
            Entry(self.name, id.decode(), int(offset), topic_id.decode() or None, float(created), int(size))
            for id, offset, size, created, topic_id in _LINE.findall(pointer)
        ]

    def read(self, entry: Entry) -> bytes:
        chunks = []
        with _reporting():
            for number in range(-(-entry.size // CHUNK)):
                if (chunk := self._field(f"{entry.id}:{number}")) is None:
                    raise SnapshotError(f"chunk {number} of the snapshot is missing")
                chunks.append(chunk)
        return b"".join(chunks)

    def _field(self, field: str) -> bytes | None:
        try:
            value = self._client.hget(self._key, field)
        except redis.ResponseError as error:
            if not str(error).startswith("WRONGTYPE"):
                raise
            return None
        return value if isinstance(value, bytes) else None

    def write(self, data: bytes, offset: int, topic_id: str | None, replacing: Collection[str] = ()) -> bool:
        with _reporting():
            id = f"{self._tidy(KEPT)}-{secrets.token_hex(8)}"
            chunks = {
                f"{id}:{number}": memoryview(data)[start : start + CHUNK]
                for number, start in enumerate(range(0, len(data), CHUNK))
            }
            line = f"{id} {offset} {len(data)} {time.time():.3f} {topic_id or ''}."
            try:
                for field, chunk in chunks.items():
                    self._client.hset(self._key, field, chunk)
                    self._client.expire(self._key, self._expiry)
                outcome = self._client.eval(_POINT, 1, self._key, line, len(chunks), *replacing)
            except redis.OutOfMemoryError:
                self._client.hdel(self._key, *chunks)
                # Else a Redis with room for just three would never take a fourth.
                self._tidy(1 + len(replacing))
                raise
            if outcome != 1:
                self._client.hdel(self._key, *chunks)
        if outcome == -1:
            raise StoreError("Redis lost chunks of the snapshot while it was being written")
        return bool(outcome == 1)

    def _tidy(self, count: int) -> int:
        return int(self._client.eval(_TIDY, 1, self._key, count))

    def renew(self) -> None:
        with _reporting():
            self._client.expire(self._key, self._expiry)

    def close(self) -> None:
        self._client.close()


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except redis.OutOfMemoryError:
        raise StoreError("Redis is out of memory") from None
    except (redis.RedisError, OSError) as error:
        raise StoreError(f"Redis: {error}") from None
