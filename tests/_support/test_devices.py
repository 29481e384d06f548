"""What can be checked of CUDA and of threads without a GPU or a clock."""

import pytest
import torch

import lib
from lib._support import checks


def test_a_gpus_free_memory_leaves_out_what_tensors_hold(monkeypatch):
    def mem_get_info(gpu):
        assert isinstance(gpu, int), "torch 2.4 refuses a device without an index"
        return 1e9, 80e9

    fakes = {
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "mem_get_info": mem_get_info,
        "memory_reserved": lambda gpu: 70e9,
        "memory_allocated": lambda gpu: 68e9,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    with pytest.raises(ValueError, match="4.0 GB of memory, and 3.0 GB are free"):
        checks.memory(5 * 10**8, "A job", "", "cuda")
    with pytest.raises(ValueError, match="sees 1 GPU"):
        checks.device("cuda:1")


def test_scoring_on_a_device_moves_a_copy_of_the_network_with_the_inputs(monkeypatch):
    seen = []

    class Spy(torch.nn.Linear):
        def forward(self, x):
            seen.append((x.device.type, self.weight.device.type))
            return torch.ones(len(x))

    network = Spy(1, 1)
    monkeypatch.setattr(checks, "device", torch.device)  # lets the meta device stand for a GPU
    lib.relative_error(network, ([[0.0], [1.0]], [0, 1]), device="meta")
    assert seen == [("meta", "meta")] and network.weight.device.type == "cpu"


@pytest.mark.parametrize(("batch", "expected"), [(8, 1), (4096, 2)])
def test_small_steps_take_one_thread_and_large_ones_keep_theirs(batch, expected):
    counts = set()

    def rule(step):
        counts.add(torch.get_num_threads())
        return lib.rules.online(step)

    torch.set_num_threads(2)
    try:
        lib.fit_two_layer(lib.SingleIndex(torch.tanh, 64), rule=rule, batch_size=batch, gamma=0.01)
        assert counts == {expected} and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_samples_drawn_on_a_second_thread_give_the_same_fit_and_the_same_errors():
    target = lib.SingleIndex(torch.tanh, 64)
    calls = iter(range(100))
    breaking = lib.Target(lambda x: x[:, 0] if next(calls) < 6 else x[:, 0] / 0, 64)
    alone = lib.fit_two_layer(target).network
    torch.set_num_threads(2)
    try:
        helped = lib.fit_two_layer(target).network
        with pytest.raises(ValueError, match="NaN or infinity"):
            lib.fit_two_layer(breaking)
    finally:
        torch.set_num_threads(1)
    torch.testing.assert_close(helped.w, alone.w, atol=1e-4, rtol=0)
