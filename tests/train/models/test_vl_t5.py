import pytest
import torch
from transformers import T5ForConditionalGeneration

from vqla_data.schema import QAPair
from vqla_train.core.batch import Batch
from vqla_train.models.base import FeatureGrid
from vqla_train.models.vl_t5 import VlT5
from vqla_train.models.words import Words
from vqla_train.runs.settings import make_config

PAIRS = [
    QAPair(id="", type="x", video="v", frame=0, split="train", question=question, answer=answer)
    for question, answer in [
        ("What is the tool in the left-top?", "monopolar_curved_scissors"),
        ("Where is hook located?", "left-top"),
        ("What is it called in the notes of the second surgeon?", "hook {钩}"),
    ]
]


def model_of(pairs=PAIRS, **settings):
    torch.manual_seed(0)
    small = {"hidden": 32, "feed_forward": 32, "heads": 2, "dropout": 0, "preset": "small"}
    config = make_config({"method": "ft", "architecture": "vl-t5", "device": "cpu"} | (settings or small)).model
    model = VlT5(VlT5.Config(**config.settings), FeatureGrid(1, 4, 6), Words.named(config.tokenizer))
    model.grow(pairs)
    return model


def batch_of(model, pairs=PAIRS):
    tokens = model.tokenize([pair.question for pair in pairs])
    visual = torch.randn(len(pairs), 4, 6)
    return Batch(tokens=tokens, visual=visual, frame=torch.arange(len(pairs)), **model.target_columns(pairs))


def test_logits_and_loss_are_those_of_transformers_t5():
    model = model_of().eval()
    batch, config = batch_of(model).take(slice(1, 2)), model.encoder.config
    config = type(config)(
        **config.to_dict() | {"vocab_size": len(model.words), "is_encoder_decoder": True, "decoder_start_token_id": 0}
    )
    t5 = T5ForConditionalGeneration(config).eval()
    weights = {name: value for name, value in model.state_dict().items() if "coder." in name}
    assert not t5.load_state_dict(weights | {"shared.weight": model.word_rows}, strict=False).unexpected_keys
    tokens, target = (column[column != 0][None] for column in (batch["tokens"], batch["target"]))
    expected = t5(inputs_embeds=torch.cat([model.regions(batch["visual"], None), t5.shared(tokens)], 1), labels=target)
    output = model(batch)
    torch.testing.assert_close(output.logits, expected.logits, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(model.answer_loss(output, batch)[0], expected.loss)


def test_the_paper_preset_has_the_shape_of_t5_base():
    with torch.device("meta"):
        model = model_of(preset="paper")
    stacks = sum(p.numel() for stack in (model.encoder, model.decoder) for p in stack.parameters())
    assert stacks + 32128 * 768 == 222_903_552


def test_a_sample_is_read_alike_in_any_batch_and_its_box_does_not_see_the_answer():
    model = model_of().eval()
    batch = batch_of(model)
    together, alone = model(batch), model(batch.take(slice(1, 2)))
    torch.testing.assert_close(together.logits[1, : alone.logits.shape[1]], alone.logits[0], atol=1e-4, rtol=1e-4)
    unanswered = model.answer(Batch({name: batch[name] for name in ("tokens", "visual", "frame")}))
    torch.testing.assert_close(unanswered.boxes, together.boxes)


def test_region_boxes_are_read():
    model = model_of().eval()
    batch, whole = batch_of(model), torch.tensor([0.0, 0, 1, 1]).expand(3, 4, 4)
    torch.testing.assert_close(model(batch.plus(regions=whole)).features, model(batch).features)
    assert not torch.allclose(model(batch.plus(regions=whole / 2)).features, model(batch).features, atol=1e-3)


def test_it_learns_to_write_its_answers_as_they_were_spelled():
    model = model_of()
    batch, optimiser = batch_of(model), torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(120):
        model.answer_loss(model(batch), batch).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
    assert model.eval().answer(batch).texts == [pair.answer for pair in PAIRS]


def test_a_target_is_drawn_by_its_soft_score_which_weights_it():
    pairs = [PAIRS[0].model_copy(update={"answers": {"red": 0.9, "dark red": 0.3}})] * 2000
    columns = model_of(pairs[:1]).target_columns(pairs)
    long = (columns["target"] != 0).sum(1) == 3
    assert long.float().mean() == pytest.approx(0.25, abs=0.03)
    torch.testing.assert_close(columns["weight"], torch.where(long, 0.3, 0.9))
