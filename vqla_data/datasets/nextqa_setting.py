"""VQACL's skills and object groups on NExT-QA."""

SKILLS = ("CW", "TN", "TC", "DL", "DB", "DC", "DO", "CH")
COMPOSED_SKILLS = SKILLS[1:]
TYPES = (*SKILLS, "TP")  # the dataset's own score includes TP; VQACL leaves it out

_GROUPS = (
    "bicycle, camel, bat, microwave, snake, sofa, traffic light, hamster/rat, chicken, oven, stop sign, vegetable, "
    "skateboard, bird, toilet, racket",
    "crab, camera, lion, ball/sports ball, crocodile, screen/monitor, baby walker, cat, squirrel, frisbee, cattle/cow, "
    "sheep/goat, adult, scooter, electric fan, stool",
    "piano, watercraft, kangaroo, train, fruit, pig, suitcase, bear, tiger, bench, elephant, motorcycle, horse, "
    "snowboard, surfboard, handbag",
    "ski, stingray, antelope, toy, child, duck, guitar, dish, fish, cake, turtle, leopard, laptop, panda, table, cup",
    "penguin, faucet, car, bottle, bus/truck, aircraft, baby, bread, baby seat, cellphone, sink, rabbit, backpack, "
    "chair, dog, refrigerator",
)
GROUPS = tuple(tuple(names.split(", ")) for names in _GROUPS)
