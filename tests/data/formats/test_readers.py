import json
import re

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask

from tests.data.formats.files import boxes, coco, codes, cvat, errors, film, key, picture, put, region, task
from vqla_data import build_dataset

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.fixture
def src(tmp_path):
    return tmp_path / "données 手術"


def test_coco_boxes_polygons_and_masks(src):
    pixels = np.zeros((100, 200), np.uint8, order="F")
    pixels[20:50, 30:90] = 1
    packed = mask.encode(pixels)["counts"].decode()
    runs = [3020, *[30, 70] * 59, 30, 11050]
    shapes = [[[30, 20, 40, 20, 40, 30], [80, 40, 90, 40, 90, 50]]]
    shapes += [{"size": [100, 200], "counts": counts} for counts in (packed, runs)]
    put(src / "a.json", coco({"bbox": [30, 20, 60, 30], "id": 1}, *({"segmentation": s, "id": 1} for s in shapes)))
    dataset = build_dataset("coco", src)
    assert boxes(dataset) == {("v1", 1): [("hook", 30, 20, 90, 50)] * 4}
    assert {"id-repeated", "image-missing"} <= codes(dataset)


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        ({"bbox": [1, 2, 3]}, "entry 1 of annotations: bbox is [1, 2, 3], not the four numbers"),
        ({"bbox": ["a", 2, 3, 4]}, 'entry 1 of bbox is "a"; bbox should be the four numbers'),
        ({"bbox": [1, 2, 30, 40], "attributes": {"rotation": "n/a"}}, "rotation is 'n/a', not a number"),
        ({"bbox": [1, 2, 30, 40], "category_id": None}, "it has no category"),
        ({"bbox": [1, 2, 30, 40], "category_id": 9}, "no category 9"),
        ({"bbox": [1, 2, 30, 40], "image_id": 9}, "no image 9"),
        ({"bbox": [1000, 2000, 3000, 4000]}, "outside"),
        ({"segmentation": {"size": [100, 200], "counts": "ooooooooooo"}}, "run-length"),
    ],
)
def test_coco_errors_name_the_record(src, annotation, words):
    assert words in errors("coco", put(src / "a.json", coco(annotation)))[0].message


def test_coco_files_of_two_videos_with_the_same_names(src):
    for video in ("caseA", "caseB"):
        put(src / video / "a.json", coco({"bbox": [1, 2, 30, 40]}, images=["frame_66.png"]))
        picture(src / video / "images" / "frame_000066.png")
    frames = build_dataset("coco", src).frames()
    assert [f.path for f in frames.values()] == [f"case{v}/images/frame_000066.png" for v in "AB"]


@pytest.mark.parametrize(
    ("reader", "file", "content", "code"),
    [
        ("coco", "a.json", "[" * 100_000, "unreadable"),
        ("label-studio", "a.json", '["\\ud800"]', "unreadable"),
        ("yolo", "data.yaml", "names: " + "[" * 1_000, "unreadable"),
        ("label-studio", "a.json", [task(region(x=1, y=1, width=9, height=9, labels=["a", "b"]))], "unreadable"),
        ("cvat", "a.xml", "<annotations><image", "unreadable"),
        ("cvat", "a.xml", cvat(f'<track label="a">{key(0, 1)}{key(10**12, 1)}</track>'), "track-too-long"),
        ("table", "a.xlsx", "text", "unreadable"),
        ("table", "a.csv", "image,question,answer\na.png,Où,là".encode("cp1252"), "not-utf8"),
        ("video", "a.mp4", "text", "video-corrupt"),
    ],
    ids=range(9),
)
def test_bad_files_are_named(src, reader, file, content, code):
    put(src / file, content)
    assert (code, file) in [(finding.code, finding.file) for finding in errors(reader, src)]


def test_yolo_boxes_outlines_and_strays(src):
    put(src / "data.yaml", "names: [no, 'specimen bag']")
    put(src / "README.txt", "hello")
    put(src / "labels/v1_frame1.txt", "\ufeff0 0.5 0.5 0.2 0.4\r\n\r\n1 0.1 0.1 0.3 0.1 0.2 0.5\r\n")
    put(src / "labels/v1_frame2.txt", "")
    picture(src / "images/v1_frame1.png")
    dataset = build_dataset("yolo", src)
    assert boxes(dataset) == {("v1", 1): [("no", 80, 30, 120, 70), ("specimen bag", 20, 10, 60, 50)], ("v1", 2): []}
    assert "frame-empty" in codes(dataset)


@pytest.mark.parametrize("line", ["1 .5 .5 .2 .2", "0 .5 .5 .2 .2 .9", "0 100 50 20 20", "hook .5 .5 .2 .2"])
def test_yolo_refuses_what_is_no_label(src, line):
    put(src / "classes.txt", "hook\n")
    put(src / "a1.txt", f"0 .5 .5 .2 .2\n{line}")
    picture(src / "a1.png")
    assert [(finding.file, finding.line) for finding in errors("yolo", src)] == [("a1.txt", 2)]


def test_yolo_lists_that_overlap_and_leak(src):
    put(src / "classes.txt", "hook")
    for name, numbers in (("train", [1]), ("val", [2]), ("trainval", [1, 2])):
        put(src / f"{name}.txt", "".join(f"./images/v1_frame{n}.png\n" for n in numbers))
    for n in (1, 2):
        put(src / f"labels/v1_frame{n}.txt", "0 .5 .5 .2 .2")
        picture(src / f"images/v1_frame{n}.png")
    dataset = build_dataset("yolo", src)
    assert list(boxes(dataset)) == [("v1", 1), ("v1", 2)]
    assert "source-split-leaks" in codes(dataset)


def test_cvat_shapes(src):
    shapes = """<box label="a" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90">
    <attribute name="Action">Cut</attribute></box><polygon label="b" points="1,2;9,2;5,8" group_id="1"/>
    <polygon label="b" points="20,2;29,2;25,9" group_id="1"/>
    <ellipse label="c" cx="50" cy="50" rx="10" ry="5"/><mask label="d" left="3" top="4" width="5" height="6"/>
    <points label="e" points="1,1"/>"""
    put(src / "a.xml", f'<annotations><image name="v1/7.png" width="200" height="100">{shapes}</image></annotations>')
    dataset = build_dataset("cvat", src)
    expected = [("a", 20, 10, 40, 50), ("b", 1, 2, 29, 9), ("c", 40, 45, 60, 55), ("d", 3, 4, 8, 10)]
    assert boxes(dataset) == {("v1", 7): expected}
    assert next(dataset.scenes()).objects[0].action == "Cut"
    assert "label-not-read" in codes(dataset)


def test_cvat_keyframes_are_interpolated_on_the_videos_frames(src):
    put(src / "a.xml", cvat(f'<track label="a">{key(0, 0)}{key(4, 8)}{key(6, 8, 1)}{key(10, 30)}</track>'))
    film(src / "op1.avi", 12)
    dataset = build_dataset("cvat", src)
    lefts = {frame: found[0][1] for (_, frame), found in boxes(dataset).items()}
    assert lefts == {0: 0, 1: 2, 2: 4, 3: 6, 4: 8, 5: 8, 10: 30, 11: 30}
    assert dataset.manifest.origins == {"imported": 3, "interpolated": 5}
    assert dataset.manifest.missing_frames == 0


def test_cvat_projects_count_frames_across_tasks(src):
    size = "<size>3</size><frame_filter>step=5</frame_filter><original_size><width>64</width><height>48</height>"
    tasks = "".join(f"<task><id>{n}</id><name>op{n}</name>{size}</original_size></task>" for n in (1, 2))
    body = f'<track label="a" task_id="2">{key(15, 0)}{key(25, 10)}</track>'
    put(src / "a.xml", f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{body}</annotations>")
    assert boxes(build_dataset("cvat", src)) == {("op2", n): [("a", n, 5, n + 10, 15)] for n in (0, 5, 10)}


def test_label_studio_regions(src):
    turned = region(x=50, y=10, width=10, height=10, rotation=90, rectanglelabels=["a"])
    over = region(x=-0.5, y=90, width=10.5, height=10.4, rectanglelabels=["b"])
    shape = region("rectangle", x=10, y=10, width=10, height=10) | {"id": "r", "from_name": "box"}
    name = region("labels", labels=["c"]) | {"id": "r", "from_name": "tool"}
    action = region("choices", choices=["Cut"]) | {"id": "r", "from_name": "action"}
    put(src / "a.json", [task(turned, over, shape, name, action)])
    picture(src / "v1_frame1.png")
    dataset = build_dataset("label-studio", src)
    assert boxes(dataset) == {("v1", 1): [("a", 90, 10, 100, 30), ("b", 0, 90, 20, 100), ("c", 20, 10, 40, 20)]}
    assert next(dataset.scenes()).objects[2].action == "Cut"
    assert "box-clipped" in codes(dataset)
    assert dataset.manifest.missing_frames == 0


@pytest.mark.parametrize(("counted", "first", "last"), [(30, 11, 15), (72, 25, 35)])
def test_label_studio_tracks_land_on_the_videos_own_frames(src, counted, first, last):
    keys = [{"frame": first, "x": 0, "enabled": True}, {"frame": last, "x": 50, "enabled": False}]
    keys = [given | {"y": 0, "width": 25, "height": 50} for given in keys]
    track = {"type": "videorectangle", "value": {"sequence": keys, "framesCount": counted, "labels": ["a"]}}
    put(src / "a.json", [task(track, media="/data/upload/1/0a1b2c3d-op1.avi")])
    film(src / "op1.avi")
    expected = {("op1", 10 + n): [("a", 8 * n, 0, 8 * n + 16, 24)] for n in range(5)}
    assert boxes(build_dataset("label-studio", src)) == expected


def test_real_yolo_agrees_with_voc(real_data):
    voc = real_data / "m2cai16-tool-locations"
    found = boxes(build_dataset("yolo", real_data / "formats/yolo-m2cai", images=voc / "JPEGImages"))
    expected = boxes(build_dataset("voc", voc, train=["v01"]))
    assert found.keys() == expected.keys()
    assert sum(map(len, found.values())) == 301
    for frame, objects in found.items():
        assert [o[0] for o in objects] == [o[0] for o in expected[frame]]
        np.testing.assert_allclose([o[1:] for o in objects], [o[1:] for o in expected[frame]], atol=0.01)


def test_real_exports_of_other_tools(real_data):
    from xml.etree import ElementTree

    def read(reader, name):
        return sorted(
            tuple(o.box) for s in build_dataset(reader, folder / name, force=True).scenes() for o in s.objects
        )

    def corners(x, y, w, h, width=1, height=1):
        return x * width, y * height, (x + w) * width, (y + h) * height

    folder = real_data / "formats"
    given = json.loads((folder / "coco-labelme/annotations.json").read_bytes())["annotations"]
    assert read("coco", "coco-labelme") == sorted(corners(*a["bbox"]) for a in given)

    given = [b for b in ElementTree.parse(folder / "cvat-video/annotations.xml").iter("box") if b.get("outside") == "0"]
    assert len(given) == 1740
    assert read("cvat", "cvat-video") == sorted(
        tuple(float(b.get(k)) for k in ("xtl", "ytl", "xbr", "ybr")) for b in given
    )

    tasks = json.loads((folder / "label-studio/data.json").read_bytes())
    given = [
        [r["value"][k] for k in ("x", "y", "width", "height")] for t in tasks for r in t["annotations"][-1]["result"]
    ]
    expected = sorted(corners(*values, 28, 28) for values in given)
    np.testing.assert_allclose(read("label-studio", "label-studio/data.json"), expected, atol=1e-5)
    outline = [60 * 6.4, 14.876038 * 4.26, 90.458716 * 6.4, 83.746556 * 4.26]
    np.testing.assert_allclose(read("label-studio", "label-studio/data_polygons.json"), [outline], atol=1e-4)

    given = np.vstack([np.loadtxt(file) for file in (folder / "yolo-cholec80/labels/train").iterdir()])
    expected = sorted(corners(x - w / 2, y - h / 2, w, h, 854, 480) for _, x, y, w, h in given)
    np.testing.assert_allclose(read("yolo", "yolo-cholec80"), expected, atol=1e-5)
    assert build_dataset("video", folder / "video", fps=100).manifest.unlabelled_frames == 20


def test_tags_and_keys_in_another_letter_case(src):
    corners = "<XMIN>2</XMIN><yMin>3</yMin><XMax>31</XMax><YMAX>41</YMAX>"
    size = "<Size><Width>200</Width><Height>100</Height></Size>"
    box = '<Box Label="hook" XTL="1" YTL="2" XBR="30" YBR="40"/>'
    sources = {
        "voc": f"<Annotation>{size}<Object><Name>hook</Name><BndBox>{corners}</BndBox></Object></Annotation>",
        "cvat": f'<Annotations><Image Name="v1_frame1.png" Width="200" Height="100">{box}</Image></Annotations>',
        "coco": re.sub(r'"\w+":', lambda key: key[0].title(), json.dumps(coco({"bbox": [1, 2, 29, 38]}))),
    }
    for reader, text in sources.items():
        file = put(src / reader / f"v1_frame1.{'json' if reader == 'coco' else 'xml'}", text)
        assert boxes(build_dataset(reader, file)) == {("v1", 1): [("hook", 1, 2, 30, 40)]}


def test_cvats_rotation_and_brush_masks_in_coco_and_voc(src):
    rle = {"size": [100, 200], "counts": [3020, *[30, 70] * 59, 30, 11050]}
    turned = {"bbox": [12, 20, 40, 8], "attributes": {"occluded": False, "rotation": 90.0}}
    crowd = {"segmentation": rle, "iscrowd": 1}
    put(src / "c/a.json", coco(turned, crowd | {"attributes": {"occluded": False}}, crowd))
    [scene] = build_dataset("coco", src / "c").scenes()
    assert [(item.box, bool(item.doubt)) for item in scene.objects] == [
        *[((28, 4, 36, 44), False), ((30, 20, 90, 50), False), ((30, 20, 90, 50), True)]
    ]

    for folder, colour in (("Object", (128, 0, 0)), ("Class", (1, 2, 3))):
        pixels = np.zeros((100, 200, 3), np.uint8)
        pixels[20:50, 130:190] = colour
        Image.fromarray(pixels).save(picture(src / f"v/Segmentation{folder}/v1_frame1.png"))
    picture(src / "v/JPEGImages/v1_frame1.png")
    put(src / "v/labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ngrasper:1,2,3::\n")
    box = "<bndbox><xmin>13</xmin><ymin>21</ymin><xmax>53</xmax><ymax>29</ymax></bndbox>"
    rotation = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    item = f"<object><name>hook</name>{box}{rotation}<actions><Cut>1</Cut><Idle>0</Idle></actions></object>"
    put(src / "v/Annotations/v1_frame1.xml", f"<annotation>{item}</annotation>")
    dataset = build_dataset("voc", src / "v")
    assert boxes(dataset) == {("v1", 1): [("hook", 28, 4, 36, 44), ("grasper", 130, 20, 190, 50)]}
    assert dataset.manifest.vocabulary.actions == ["cut"]


def test_lines_without_a_box_and_prompts_around_questions(src):
    put(src / "1/0_QA.txt", "is hook used in preparation?|no\nWhat is the state of hook? Reply in one word.|Idle|\n")
    picture(src / "1/0.png")
    dataset = build_dataset("vqla", src)
    assert [(pair.type, pair.subject, pair.box) for pair in dataset.pairs()] == [
        ("other", None, None),
        ("action", "hook", None),
    ]
    assert "box-missing" in codes(dataset)


def test_a_table_of_objects_with_targets_tracks_phases_and_times(src):
    rows = (
        "v1_1.png,hook,Cut,liver,4,Preparation,0.04,1,2,30,40\nv1_1.png,grasper,,,,,,,,,\nv1_1.png,blob,,,,,,5,5,50,50"
    )
    put(src / "a.csv", f"image,label,action,target,track,phase,time (s),x1,y1,x2,y2\n{rows}")
    picture(src / "v1_1.png")
    [scene] = build_dataset("table", src).scenes()
    assert (scene.tags, scene.frame.time) == ({"phase": "Preparation"}, 0.04)
    assert [(item.kind, item.target, item.track, bool(item.box)) for item in scene.objects] == [
        *[("tool", "liver", "4", True), ("tool", None, None, False), ("object", None, None, True)]
    ]
