"""fastText over a JSON Lines file, with the fields that `streamnb predict` writes.

Usage: python -m benchmarks.plain.predict MODEL INPUT OUTPUT
"""

import sys
from itertools import islice
from urllib.parse import unquote

import fasttext
import numpy as np
import orjson

from benchmarks.units import all_spaced

BATCH = 2000
THRESHOLD = 0.5


def main(model_path: str, input_path: str, output_path: str) -> None:
    model = fasttext.load_model(model_path)
    classes = {tag: unquote(tag.removeprefix("__label__")) for tag in model.labels}
    row = 0
    with open(input_path, "rb") as source, open(output_path, "wb") as sink:
        while messages := [orjson.loads(line) for line in islice(source, BATCH)]:
            tags, probabilities = model.predict(all_spaced([message["text"] for message in messages]), k=3)
            rounded = np.array(probabilities, np.float64).round(3).tolist()
            lines = []
            for message, best, top in zip(messages, tags, rounded, strict=True):
                row += 1
                output = {
                    "id": message.get("id"),
                    "prediction": classes[best[0]],
                    "confidence": top[0],
                    "decision": "accept",
                    "threshold": THRESHOLD,
                    "top": {classes[tag]: share for tag, share in zip(best, top, strict=True)},
                    "model": "1",
                    "origin": f"input:0:{row}",
                }
                if top[0] < THRESHOLD:
                    output.update(decision="review", reason="below_threshold", input=message)
                lines.append(orjson.dumps(output))
            sink.write(b"\n".join(lines) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
