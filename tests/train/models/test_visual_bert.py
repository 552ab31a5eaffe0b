import pytest
import torch
from torchvision.ops import box_convert, generalized_box_iou_loss

from tools.benchmarks.train_baseline import ReleasedModel, bert_tokenizer, released_task_loss
from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch, join
from vqla_train.methods.parts.calibration import Calibration, CalibrationBlock
from vqla_train.models.base import FeatureGrid
from vqla_train.models.boxes import box_loss
from vqla_train.models.encoder_layer import drop
from vqla_train.models.visual_bert import VisualBert
from vqla_train.models.words import UNKNOWN, Words

QUESTIONS = ["Where is hook located?", "What is the state of monopolar_curved_scissors?", "What organ?"]


def pairs(questions, answers):
    return [
        QAPair(id=str(n), type="other", video="v", frame=0, split="train", question=question, answer=answer)
        for n, (question, answer) in enumerate(zip(questions, answers, strict=True))
    ]


def make_model(positions=False):
    torch.manual_seed(0)
    config = VisualBert.Config(hidden=32, layers=3, heads=4, feed_forward=48, dropout=0, positions=positions)
    model = VisualBert(config, FeatureGrid(5, 5, 16), Words.named(config.tokenizer))
    model.grow(pairs(QUESTIONS, "abc"))
    return model


def in_our_layout(released, tokens, pick):
    """The released model's weights or gradients, by our parameters' names."""
    get = {name.removeprefix("encoder."): pick(value) for name, value in released.named_parameters()}
    words = get["embeddings.word_embeddings.weight"]
    found = {
        "word_rows": torch.cat([torch.zeros_like(words[:2]), words[tokens]]),
        "text_positions": get["embeddings.position_embeddings.weight"][:64],
        "text_type": get["embeddings.token_type_embeddings.weight"][0],
        "visual_positions": get["embeddings.visual_position_embeddings.weight"][:1],
        "visual_type": get["embeddings.visual_token_type_embeddings.weight"][1],
    }
    modules = {"visual_projection": "embeddings.visual_projection", "norm": "embeddings.LayerNorm"}
    modules |= {"pooler": "pooler.dense", "heads": "classifier"} | {f"heads.box.{n}": f"box.{n}" for n in (0, 2, 4)}
    in_layer = {
        "attention_out": "attention.output.dense", "attention_norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense", "feed_forward_out": "output.dense", "feed_forward_norm": "output.LayerNorm",
    }  # fmt: skip
    for n in range(3):
        modules |= {f"layers.{n}.{ours}": f"encoder.layer.{n}.{theirs}" for ours, theirs in in_layer.items()}
        for kind in ("weight", "bias"):
            parts = (get[f"encoder.layer.{n}.attention.self.{part}.{kind}"] for part in ("query", "key", "value"))
            found[f"layers.{n}.qkv.{kind}"] = torch.cat(list(parts))
    return found | {f"{a}.{kind}": get[f"{b}.{kind}"] for a, b in modules.items() for kind in ("weight", "bias")}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_outputs_and_gradients_equal_those_of_transformers(device):
    model = make_model().to(device)
    released = ReleasedModel(model.config, 16, 3).to(device)
    for parameter in released.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    tokens = list(model.words.rows)
    model.load_state_dict(in_our_layout(released, tokens, lambda parameter: parameter.data))
    visual, labels = torch.randn(3, 25, 16, device=device), torch.tensor([2, 0, 1], device=device)
    true = torch.rand(3, 4, device=device) / 2 + 0.25

    text = bert_tokenizer(model.config)(QUESTIONS, return_tensors="pt", padding="max_length", max_length=25)
    expected = released(dict(text.to(device)), visual)
    released_task_loss(*expected[1:], labels, true, mu=1).backward()
    batch = Batch(frame=torch.arange(3), tokens=model.tokenize(QUESTIONS).to(device), visual=visual, label=labels)
    output = model(batch)
    (model.answer_loss(output, batch) + box_loss(output.boxes, true)).mean().backward()

    torch.testing.assert_close(tuple(output[:3]), expected, atol=2e-5, rtol=1e-4)
    gradients = in_our_layout(released, tokens, lambda parameter: parameter.grad)
    assert gradients["layers.0.qkv.weight"].abs().max() > 1e-3
    torch.testing.assert_close({n: p.grad for n, p in model.named_parameters()}, gradients, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("positions", [False, True])
def test_shuffling_patches_matters_only_with_positions(positions):
    model = make_model(positions)
    batch = Batch(frame=torch.arange(3), tokens=model.tokenize(QUESTIONS), visual=10 * torch.randn(3, 25, 16))
    shuffled = batch.plus(visual=batch["visual"][:, torch.randperm(25)])
    assert ((model(batch).features - model(shuffled).features).abs().max() > 1e-5) == positions


def test_growing_keeps_old_outputs_and_appends_classes_and_words():
    model = make_model()
    batch = Batch(frame=torch.arange(3), tokens=model.tokenize(QUESTIONS), visual=torch.randn(3, 25, 16))
    before = model(batch).logits
    assert UNKNOWN in model.tokenize(["Where is stapler located?"])
    model.grow(pairs(["Where is stapler located?"] * 2, ["A", "0"]))
    assert model.answers == ["a", "b", "c", "0"]
    assert UNKNOWN not in model.tokenize(["Where is stapler located?"])
    torch.testing.assert_close(model(batch).logits[:, :3], before)


def test_box_loss_equals_torchvision_s():
    torch.manual_seed(0)
    first, second = torch.rand(2, 500, 4) * 0.9 + 0.05
    giou = generalized_box_iou_loss(*(box_convert(boxes, "cxcywh", "xyxy") for boxes in (first, second)))
    torch.testing.assert_close(box_loss(first, second), (first - second).abs().sum(1) + giou)


def test_calibration_has_the_published_size_and_starts_as_the_identity():
    assert sum(parameter.numel() for parameter in CalibrationBlock(True).parameters()) == 580
    assert sum(parameter.numel() for parameter in Calibration(2048, True).parameters()) == 2320
    assert (Calibration(2048, True).rows, Calibration(96, True).rows) == (16, 3)
    features = torch.randn(2, 2048)
    assert torch.equal(Calibration(2048, identity=True)(features), features)
    assert not torch.allclose(Calibration(2048, identity=False)(features), features)


def test_joining_pads_and_keeps_the_common_columns():
    short = Batch(tokens=torch.tensor([[5]]), logits=torch.ones(1, 1), own=torch.ones(1))
    joined = join([short, Batch(tokens=torch.tensor([[6, 7]]), logits=torch.ones(1, 2))])
    assert joined["tokens"].tolist() == [[5, 0], [6, 7]]
    assert joined["logits"].isnan().tolist() == [[False, True], [False, False]]
    assert "own" not in joined


def test_dropout_and_its_gradient_are_pytorch_s():
    values, results = torch.randn(50, 40, requires_grad=True), []
    for function in (drop, torch.nn.functional.dropout):
        torch.manual_seed(0)
        dropped = function(values, 0.1, True)
        results.append((dropped, torch.autograd.grad(dropped.square().sum(), values)[0]))
    torch.testing.assert_close(*results)
    assert drop(values, 0.1, False) is values
