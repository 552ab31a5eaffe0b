"""A learner that needs no backbone, and pictures that it can read: a green patch is a hook, a blue one a grasper."""

import numpy as np

from vqla_data.schema import Box, Prediction
from vqla_train.core.detection import Detection
from vqla_train.methods.blind import BlindLearner

WIDTH, HEIGHT = 160, 96
CHANNELS = {"<b>hook": 1, "grasper": 2}


def paint(name, x, bright=False):
    pixels = np.full((HEIGHT, WIDTH, 3), (160 if bright else 90, 30, 30), np.uint8)
    if name:
        pixels[20:60, x : x + 30, CHANNELS[name]] = 255
    return pixels


def patches(pixels):
    for name, channel in CHANNELS.items():
        rows, columns = np.nonzero(pixels[..., channel] > 150)
        if rows.size:
            box = Box(*map(float, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))
            yield Detection(name, "tool", box, 0.9, "cut" if channel == 1 else None)


class Asked(BlindLearner):
    def predict(self, queries):
        predictions = []
        for id, question, picture in zip(queries.ids, queries.questions, queries.pictures, strict=True):
            pixels = picture.load()
            found = next(patches(pixels), None)
            if "phase" in question:
                predictions.append(Prediction(id=id, answer="closing" if pixels[0, 0, 0] > 125 else "opening"))
            elif found:
                answer = found.box.quadrant(WIDTH, HEIGHT) if "here" in question else found.name
                predictions.append(Prediction(id=id, answer=answer, box=found.box, confidence=0.9))
            else:
                predictions.append(Prediction(id=id, answer="grasper", box=Box(0, 0, 9, 9), confidence=0.3))
        return predictions


class Listing(Asked):
    picture_size = (HEIGHT, WIDTH)

    def detect(self, features, sizes, min_confidence=0.5):
        return [list(patches(pixels)) for pixels in features]
