"""MGCN-DP's equations written plainly: every pair of nodes, and padding throughout.

It reads the weights of storyend's network, so the two must agree. The benchmarks time it too.
"""

import torch
from torch.nn import functional

from storyend.nn.decoder import sinusoids


def graph_network(network, nodes, adjacent):
    """nodes: (story, node, width); adjacent: (story, node, node)."""
    attention = network.attention
    count = nodes.shape[1]
    for layer in range(network.layers):
        if layer == 0 or network.attend_each_layer:
            own, other = nodes[:, :, None].expand(-1, -1, count, -1), nodes[:, None].expand(-1, count, -1, -1)
            weight = torch.cat([attention.target.weight, attention.source.weight], dim=1)
            hidden = functional.linear(torch.cat([own, other], dim=3), weight, attention.target.bias).relu()
            alpha = attention.score(hidden).squeeze(3).masked_fill(~adjacent, -1e9).softmax(dim=2)  # eq. 5-6
        nodes = (nodes + alpha @ network.messages[layer % len(network.messages)](nodes)).relu()  # eq. 7
    return nodes


def lstm(cell, vectors):
    state, states = None, []
    for inputs in vectors.unbind(1):
        state = cell(inputs, state)
        states.append(state[0])
    return torch.stack(states, dim=1)


def encode(network, plots):
    """For stories with the same number of sentences. Returns the memory and the words, each with its mask."""
    config, graphs = network.config, network.graphs
    stories, levels = plots.stories.present.shape
    ids, heads, there = (
        padded.view(stories, levels, -1)
        for padded in (plots.sentences.pad(plots.ids), plots.sentences.pad(plots.heads), plots.sentences.present)
    )
    summaries, words, masks = [], [], []
    for level in range(levels):
        length = int(there[:, level].sum(dim=1).max())
        vectors = network.dropout(network.words(ids[:, level, :length]))
        nodes = lstm(network.lstm.cells[0], vectors) + config.word_shortcut * vectors / 4
        nodes = torch.cat([nodes, *summaries], dim=1)  # eq. 13
        present = functional.pad(there[:, level, :length], (0, level), value=True)
        adjacent = torch.ones(stories, length + level, length + level, dtype=torch.bool)
        if config.dependencies:
            arcs = functional.one_hot(heads[:, level, :length], length).bool()
            adjacent[:, :length, :length] = arcs | arcs.transpose(1, 2) | torch.eye(length, dtype=torch.bool)
        nodes = graphs.norm(graph_network(graphs.later if level else graphs.first, nodes, adjacent & present[:, None]))
        beta = graphs.summary.salience(nodes).masked_fill(~present[..., None], -1e9).softmax(dim=1)  # eq. 11
        summaries.append((beta * nodes).sum(dim=1, keepdim=True))  # eq. 12
        words.append(network.dropout(nodes[:, :length]))
        if network.distance:
            words[-1] = words[-1] + network.distance(torch.tensor(min(levels - 1 - level, 3))) / 4
        masks.append(present[:, :length])
    words, masks = torch.cat(words, dim=1), torch.cat(masks, dim=1)
    return ((words, masks) if config.memory == "all" else (nodes, present)), (words, masks)


def attend(layer, query, keys, values, allowed):
    query, keys, values = (part.unflatten(2, (layer.heads, -1)).transpose(1, 2) for part in (query, keys, values))
    scores = query @ keys.transpose(2, 3) / query.shape[3] ** 0.5
    return (scores.masked_fill(~allowed, -1e9).softmax(dim=3) @ values).transpose(1, 2).flatten(2)


def decoder_layer(layer, states, memory, present):
    earlier = torch.ones(states.shape[1], states.shape[1], dtype=torch.bool).tril()
    blocks = (
        lambda x: layer.own_out(attend(layer, *layer.own(x).chunk(3, dim=2), earlier)),
        lambda x: layer.story_out(
            attend(layer, layer.query(x), *layer.story(memory).chunk(2, dim=2), present[:, None, None])
        ),
        layer.feed_forward,
    )
    for norm, block in zip(layer.norms, blocks, strict=True):
        added = states + layer.dropout(block(norm(states) if layer.norm_first else states))
        states = added if layer.norm_first else norm(added)
    return states


def loss(network, batch):
    """The summed negative log-probability of the batch's endings."""
    (memory, in_memory), (words, in_words) = encode(network, batch.plots)
    inputs, targets = batch.endings.pad(batch.inputs), batch.endings.pad(batch.targets)
    states = network.dropout(network.words(inputs) + sinusoids(torch.arange(inputs.shape[1]), network.config.width))
    for layer in network.layers:
        states = decoder_layer(layer, states, memory, in_memory)  # eq. 18-19
    states = network.norm(states)
    probabilities = network.output(states).softmax(dim=2)  # eq. 20
    if network.pointer:
        log_gate, shares = network.pointer(states, words, in_words)
        copy_ids = torch.zeros_like(in_words, dtype=torch.long).masked_scatter(in_words, batch.plots.copy_ids)
        extra = max(0, int(copy_ids.max()) + 1 - probabilities.shape[2])
        probabilities = functional.pad(probabilities * log_gate.exp()[..., None], (0, extra))
        probabilities = probabilities.scatter_add(2, copy_ids[:, None].expand_as(shares), shares)
    return -probabilities.gather(2, targets[..., None]).squeeze(2)[batch.endings.present].log().sum()
