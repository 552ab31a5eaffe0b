"""Small Pascal VOC sources whose pictures and tools a test chooses."""

from PIL import Image

from tools.benchmarks.build import OBJECT, XML
from tools.benchmarks.extract_frames import draw_picture
from vqla_data import build_dataset

SIZE = (320, 200)


def picture(seed):
    return Image.fromarray(draw_picture(seed, SIZE))


def write_frame(folder, name, image, tools, suffix=".jpg", **saving):
    """Each tool lies in the left-top quadrant. With no image, only the labels are written."""
    for part in ("Annotations", "JPEGImages"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    width, height = image.size if image else SIZE
    objects = "".join(OBJECT.format(tool, 11, 11, width // 3, height // 3) for tool in tools)
    text = XML.format(name=name, width=width, height=height, objects=objects).replace(".jpg<", f"{suffix}<")
    (folder / "Annotations" / f"{name}.xml").write_text(text, encoding="utf-8")
    if image:
        image.save(folder / "JPEGImages" / f"{name}{suffix}", **saving)


def write_source(folder, videos, seed=0, frames=True):
    """`videos` gives each video's tool in each of its frames."""
    for video, tools in videos.items():
        for number, tool in enumerate(tools):
            seed += 1
            write_frame(folder, f"{video}_{number:06}", picture(seed) if frames else None, [tool])
    return folder


def build(folder, name, train="v01", test="v02", val="", reader="voc"):
    return build_dataset(reader, folder, name, train=train.split(), test=test.split(), val=val.split())
