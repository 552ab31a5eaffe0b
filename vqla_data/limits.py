"""Stated limits on input, all above what real surgical data needs. Past one, the input is refused."""

IMAGE_PIXELS = 80_000_000
IMAGE_FILE_BYTES = 1 << 30
LABEL_FILE_BYTES = 1 << 30
FOLDER_DEPTH = 32
TEXT_CHARACTERS = 2_000
REPLY_CHARACTERS = 200_000  # of a language model, with its reasoning
ANNOTATION_REQUEST_BYTES = 16 << 20
ANNOTATIONS_PER_FRAME = 500
NAME_CHARACTERS = 80
TRACK_BOXES = 10_000_000  # that the tracks of one label file expand to
TABLE_COLUMNS = 256
TABLE_ROWS = 1 << 20  # of one sheet: Excel's own limit
WORKBOOK_BYTES = 1 << 29  # of an XLSX file, unpacked
YAML_BYTES = 1 << 20
STREAMED_JSON_DEPTH = 2_000
LABELS_PER_FRAME = 2_000
