"""Print each result and event of every rig once: python subscriber.py HOST [PORT]"""

import json
import sys

from paho.mqtt.client import CallbackAPIVersion, Client

seen = {}


def on_connect(client, _userdata, _flags, reason, _properties):
    if reason.is_failure:
        sys.exit(f"The broker refused the login: {reason}")
    client.subscribe([("daqd/+/+/result", 1), ("daqd/+/event", 1)])


def on_message(_client, _userdata, message):
    entry = json.loads(message.payload)
    if entry["id"] in seen:  # Delivery is at least once, and a repeat has the same id.
        return
    seen[entry["id"]] = True
    if len(seen) > 100_000:
        del seen[next(iter(seen))]
    place = f"{entry['time']} {entry['rig']} ({entry['source']})"
    if message.topic.endswith("/event"):
        print(f"{place} {entry['level']}: {entry['message']}", flush=True)
    else:
        print(f"{place} {entry['channel']} #{entry['seq']}: {entry['stage']}, {entry['rms_g']} g", flush=True)


if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
# With a fixed id and a lasting session, the broker keeps what arrives while this program is away.
subscriber = Client(CallbackAPIVersion.VERSION2, client_id="daqd-example", clean_session=False)
subscriber.on_connect, subscriber.on_message = on_connect, on_message
subscriber.on_subscribe = lambda *_: print("Listening.", file=sys.stderr, flush=True)
subscriber.connect(sys.argv[1], int(sys.argv[2]) if len(sys.argv) == 3 else 1883)
subscriber.loop_forever()
