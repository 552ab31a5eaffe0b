"""Stated limits on input, all above what real surgical data needs. Past one, the input is refused."""

IMAGE_PIXELS = 80_000_000
LABEL_FILE_BYTES = 1 << 30
FOLDER_DEPTH = 32
TEXT_CHARACTERS = 2_000
ANNOTATION_REQUEST_BYTES = 1 << 20
ANNOTATIONS_PER_FRAME = 500
NAME_CHARACTERS = 80
