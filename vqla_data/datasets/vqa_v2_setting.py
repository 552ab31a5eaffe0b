"""VQACL's skills and object groups on VQA v2."""

# Skills in the order they are learned. The authors did not release the lists of recognition and judge, which here
# share the question types that the other eight leave.
_QUESTION_TYPES = {
    "recognition": "what, what is, what is the, what is this, what is on the, what is in the, what is the name, "
    "what are, what are the, what does the, which, who is, how",
    "location": "where is the, where are the, what room is",
    "judge": "is, is the, is this, is this a, is this an, is that a, is it, is there, is there a, are, are the, "
    "are these, are there, are there any, was",
    "commonsense": "do, do you, does the, does this, has, can you, could",
    "count": "how many, how many people are, how many people are in, what number is",
    "action": "is he, is the man, is the woman, is the person, is this person, are they, what is the man, "
    "what is the woman, what is the person",
    "color": "what color, what color is, what color is the, what color are the, what is the color of the",
    "type": "what kind of, what type of",
    "subcategory": "what time, what brand, what sport is, what animal is, none of the above",
    "causal": "why, why is the",
}
SKILLS = tuple(_QUESTION_TYPES)
SKILL_OF = {type: skill for skill, types in _QUESTION_TYPES.items() for type in types.split(", ")}
COMPOSED_SKILLS = ("location", "count", "action", "color", "type", "subcategory")

# Each group's COCO categories, by id.
GROUPS = (
    {1: "person", 2: "bicycle", 6: "bus", 15: "bench", 18: "dog", 31: "handbag", 36: "snowboard", 42: "surfboard",
     48: "fork", 49: "knife", 55: "orange", 58: "hot dog", 59: "pizza", 64: "potted plant", 70: "toilet", 73: "laptop"},
    {9: "boat", 13: "stop sign", 19: "horse", 22: "elephant", 23: "bear", 24: "zebra", 28: "umbrella", 32: "tie",
     41: "skateboard", 47: "cup", 50: "spoon", 53: "apple", 54: "sandwich", 77: "cell phone", 78: "microwave"},
    {3: "car", 4: "motorcycle", 5: "airplane", 8: "truck", 14: "parking meter", 20: "sheep", 25: "giraffe",
     34: "frisbee", 39: "baseball bat", 60: "donut", 65: "bed", 67: "dining table", 79: "oven"},
    {10: "traffic light", 16: "bird", 35: "skis", 38: "kite", 40: "baseball glove", 43: "tennis racket", 44: "bottle",
     57: "carrot", 61: "cake", 72: "tv", 75: "remote", 76: "keyboard"},
    {7: "train", 11: "fire hydrant", 17: "cat", 21: "cow", 27: "backpack", 33: "suitcase", 37: "sports ball",
     46: "wine glass", 51: "bowl", 52: "banana", 56: "broccoli", 62: "chair", 63: "couch", 74: "mouse"},
)  # fmt: skip
CATEGORIES = {id: (name, group) for group, names in enumerate(GROUPS, 1) for id, name in names.items()}
