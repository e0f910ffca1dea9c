import pytest
import torch

from storyend.pretrained.hub import find_base
from storyend.pretrained.language import LanguageModel
from storyend.pretrained.replies import reply_losses


@pytest.mark.parametrize(
    "prompts", [[[5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 10, 11]], [[5, 6, 7]], [[5, 6], [7, 8, 9]]], ids=str
)
def test_the_losses_are_those_of_a_plain_forward_pass(tiny_base, prompts):
    import transformers

    plain = transformers.AutoModelForCausalLM.from_pretrained(tiny_base("storyteller"))
    network = LanguageModel(find_base(tiny_base("storyteller"))).network
    replies = [[[12, 13, 14], [15]][: 2 - index % 2] for index in range(len(prompts))]
    for prompt, story_replies, losses in zip(prompts, replies, reply_losses(network, prompts, replies), strict=True):
        for reply, ours in zip(story_replies, losses, strict=True):
            logits = plain(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
            expected = torch.nn.functional.cross_entropy(logits, torch.tensor(reply), reduction="none")
            torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)


def test_the_gradient_reaches_the_reply_and_not_the_prompt(tiny_base):
    network = LanguageModel(find_base(tiny_base("storyteller"))).network
    embedded = []

    def keep_gradient(module, inputs, output):
        embedded.append(output.requires_grad_())

    network.get_input_embeddings().register_forward_hook(keep_gradient)
    [[losses]] = reply_losses(network, [[5, 6, 7]], [[[12, 13, 14]]])
    losses[-1].backward()
    prompt, reply = embedded
    assert prompt.grad is None
    assert reply.grad[0].abs().sum(dim=1).all()
