"""The stages in Python, and a second decoder that is made of the manual's own text."""

import ast
import re
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import driftlane as dl
from helpers import assert_has_columns_of

ROOT = Path(__file__).parents[2]
SPECIFICATION = (ROOT / "docs/files.md").read_text().split("## Compressed clusters")[1]
ORDER = ("run", "sector", "row", "time", "pad", "st", "sp", "qmax", "qtot", "flags")


def test_clusters_come_back_through_a_file(samples):
    file = dl.read(samples / "reco.h5")
    dl.write("packed.h5", {"compressed": dl.tpc.Compressor()(file["clusters"], file["track_clusters"])})
    clusters = dl.tpc.Decompressor()(dl.read("packed.h5")["compressed"])
    assert_has_columns_of(clusters, file["clusters"])
    assert clusters.n_lost == 0


class InBinary32(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.parse(f"single({node.value})", mode="eval").body if isinstance(node.value, float) else node

    def visit_Compare(self, node):  # NumPy's truth values do not add as numbers.
        return ast.Call(ast.Name("bool", ast.Load()), [self.generic_visit(node)], [])


def compiled(snippets):
    return compile(ast.fix_missing_locations(InBinary32().visit(ast.parse("\n".join(snippets)))), "files.md", "exec")


def pad_rows():
    rows = []
    for region in re.findall(r"^\| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \| (\d+) \| (.*) \|$", SPECIFICATION, re.M):
        x, length, width, fewest = map(float, region[:4])
        pads = [fewest + 2 * i for i, n in enumerate(region[4].split(",")) for _ in range(int(n))]
        rows += [np.float32([x + j * length, length, width / 64, 32 * (n - 1)]) for j, n in enumerate(pads)]
    return rows


def unzig(u):
    return -(u + 1) // 2 if u % 2 else u // 2


def read_model(body):
    stream = iter(np.unpackbits(np.frombuffer(body, "u1"), bitorder="little").tolist())

    def field(n):
        return sum(next(stream) << i for i in range(n))

    def gamma():
        w = next(i for i, bit in enumerate(stream) if bit)
        return 2**w + field(w) - 1

    flags, earliest = field(8), field(24)
    places = [(target, i, g) for target in (23, 26, 29, 32, 36, 41) for i in range(target) for g in range(3)]
    weights = {place: np.float32(((field(16) ^ 0x8000) - 0x8000) / 2048) for place in places}
    slots = np.zeros((1136, 128), int)
    for own in slots:
        roots, n = np.zeros(128, int), gamma()
        if n > 0:
            first = gamma()
            roots[first : first + n] = np.cumsum([unzig(gamma()) for _ in range(n)])
            own += (roots > 0) + roots**2 * (4096 - np.count_nonzero(roots)) // sum(roots**2)
        own[roots.argmax()] += 4096 - own.sum()
    return {"rounded": flags & 1, "has_runs": flags & 2, "earliest": earliest, "w": weights}, slots


class Strand:
    def __init__(self, words, slots):
        self.x, self.words, self.slots = 65536 * words[0] + words[1], list(words[:1:-1]), slots

    def refill(self, x):
        self.x = 65536 * x + self.words.pop() if x < 32768 else x

    def token(self, context):
        slot, ends = self.x % 4096, self.slots[context].cumsum()
        token = int(ends.searchsorted(slot, "right"))
        size = int(self.slots[context, token])
        self.refill(size * (self.x >> 12) + slot - (int(ends[token]) - size))
        return token

    def bits(self, n):
        value = self.x % 4096 >> (12 - n)
        self.refill((self.x >> 12) * 2 ** (12 - n) + self.x % 2 ** (12 - n))
        return value


def decode(data):
    snippets = re.findall(r"```python\n(.*?)```", SPECIFICATION, re.S)
    functions, one_cluster = compiled(snippets[:2]), compiled(snippets[2:])
    given = {"single": np.float32, "sqrt": np.sqrt, "bits_of": lambda v: int(v.view("i4"))}
    given |= {"unzig": unzig, "rows": pad_rows()}
    state = "c age starts line time kind run mean_wait"
    clusters, at = [], 0
    while data[at : at + 4] == b"DLTC":
        *_, n, size, body_crc, own_crc = struct.unpack_from("<10I", data, at)
        body = data[at + 40 : at + 40 + size]
        assert (zlib.crc32(body), zlib.crc32(data[at : at + 36])) == (body_crc, own_crc)
        at += 40 + size
        if n == 0:
            model, slots = read_model(body)
        words = np.frombuffer(body[: size // 2 * 2], "<u2").tolist()
        first = n_strands = -(-n // 1000)
        for i, n_words in enumerate(words[:n_strands]):
            strand = Strand(words[first : first + n_words], slots)
            first += n_words
            scope = given | model | dict.fromkeys(state.split(), 0)
            scope |= {"token": strand.token, "bits": strand.bits, "start_time": model["earliest"]}
            exec(functions, scope)
            for _ in range(min(n - 1000 * i, 1000)):
                exec(one_cluster, scope)
                clusters.append(tuple(scope[name] for name in ORDER))
            assert (strand.x, strand.words) == (32768, [])
    return dict(zip(ORDER, np.array(sorted(clusters)).T, strict=True))


@pytest.mark.parametrize("name", ["exact", "rounded", "unsorted"])
def test_the_manual_is_enough_to_decode_the_stored_files(name):
    with tarfile.open(ROOT / "test/released/compressed-1.tar.xz") as archive:
        archive.extractall(filter="data")
    found = decode(dl.read(f"compressed-1/{name}.h5")["compressed"]["bytes"].tobytes())
    found |= {"pad": found["pad"] / 64, "time": (found["time"] - 2**23) / 64}
    found |= {"sigma_pad": found["sp"] / 32, "sigma_time": found["st"] / 32}
    found |= {"q_max": found["qmax"], "q_tot": found["qtot"]}
    assert_has_columns_of(found, dl.read(f"compressed-1/{name}.expected.h5")["clusters"])
