"""Small files in the layouts of VQA v2 and NExT-OE."""

import json

HEADER = "video,frame_count,width,height,question,answer,qid,type"


def write_official(folder, subset, rows):
    """Each row is the question's id, its image, type and text, and the ten answers."""
    folder.mkdir(exist_ok=True)
    questions = [{"question_id": id, "image_id": image, "question": text} for id, image, _, text, _ in rows]
    annotations = [
        {"question_id": id, "image_id": image, "question_type": type, "answers": [{"answer": a} for a in answers]}
        for id, image, type, _, answers in reversed(rows)
    ]
    files = {
        f"v2_OpenEnded_mscoco_{subset}_questions.json": {"info": {}, "questions": questions},
        f"v2_mscoco_{subset}_annotations.json": {"annotations": annotations},
    }
    for name, document in files.items():
        (folder / name).write_text(json.dumps(document), encoding="utf-8")


def write_nextqa(folder, split, rows):
    """Each row is the video, question, answer, qid and type."""
    folder.mkdir(exist_ok=True)
    lines = [HEADER, *(",".join(map(str, [video, 100, 640, 360, *rest])) for video, *rest in rows)]
    (folder / f"{split}.csv").write_text("\n".join(lines), encoding="utf-8")
