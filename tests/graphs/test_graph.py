"""Graphs in the forms that users have, and what is learned from them."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import io, sparse

import shallownet as sn
from tests.support import community_edges

EDGES = [(0, 1, 2.0), (1, 2, 0.5), (3, 1, 1.0), (3, 3, 4.0), (2, 4, 1.0)]
DIRECTED = np.zeros((5, 5))
for a, b, weight in EDGES:
    DIRECTED[a, b] = weight
UNDIRECTED = np.maximum(DIRECTED, DIRECTED.T)


def dense(graph):
    return graph.to_sparse().toarray().tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_every_form_gives_the_same_graph(directed, tmp_path):
    expected = DIRECTED if directed else UNDIRECTED
    frame = pd.DataFrame(EDGES, columns=["From", "To", "Weight"])
    frame.to_csv(tmp_path / "edges.csv")
    frame.to_parquet(tmp_path / "edges.parquet")
    network = nx.DiGraph() if directed else nx.Graph()
    network.add_weighted_edges_from(EDGES)
    nx.write_edgelist(network, tmp_path / "edges.txt.gz")
    io.mmwrite(tmp_path / "edges.mtx", sparse.coo_array(expected))
    files = [tmp_path / f"edges.{end}" for end in ("csv", "parquet", "txt.gz")]
    for form in (
        EDGES,
        iter(EDGES),
        np.array(EDGES),
        frame.iloc[:, ::-1],
        pl.from_pandas(frame),
        *files,
    ):
        assert dense(sn.Graph(form, directed=directed)) == expected.tolist()
    for form in (
        network,
        nx.to_pandas_adjacency(network),
        expected,
        sparse.csc_array(expected),
        tmp_path / "edges.mtx",
    ):
        graph = sn.Graph(form)
        assert (dense(graph), graph.directed, graph.n_edges) == (expected.tolist(), directed, 5)
    assert dense(sn.Graph(network, directed=True)) == expected.tolist()
    assert dense(sn.Graph(sparse.csr_array(DIRECTED), directed=False)) == UNDIRECTED.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\nc d\n",
        "# Undirected graph\n# FromNodeId\tToNodeId\na\tb\nb\tc\n\nc\td",
        "\ufeffMy network\r\nSOURCE;TARGET\r\na;b\r\n;\r\nb;c\r\nc;d\r\n",
        "node_1,node_2\na,b\nb,a\na,b\nc,b\nc,d\n",
        "% sym unweighted\n% 3 4 4\na b\n# a remark\nb c\nc d\n",
        "gene1\tgene2\na\tb\nb\tc\nc\td\n",
        "a\tb\t\nb\tc\t\nc\td\t\n",
        "from,to,year\na,b,0\nb,c,2001\nc,d,2002\n",
        "a b {}\nb c {}\nc d {'colour': 'red'}\n",
    ],
)
def test_edge_files_as_they_are_saved(text, tmp_path):
    (path := tmp_path / "edges.gz").write_bytes(gzip.compress(text.encode()))
    graph = sn.Graph(path)
    assert graph.nodes.tolist() == list("abcd")
    assert dense(graph) == (np.eye(4, k=1) + np.eye(4, k=-1)).tolist()


def test_a_node_is_the_same_in_both_columns(tmp_path):
    (path := tmp_path / "edges").write_text("7,007\n8,7\n9,NA\n")
    assert sn.Graph.read(path, header=False).nodes.tolist() == ["007", "7", "8", "9", "NA"]
    assert sn.Graph([2**64 - 1, 5], np.array([-1, 5])).nodes.tolist() == [-1, 5, 2**64 - 1]
    assert sn.Graph(nx.grid_2d_graph(1, 2)).nodes.tolist() == ["(0, 0)", "(0, 1)"]


def test_repeats_and_zero_weights():
    graph = sn.Graph([0, 0, 1, 1], [1, 1, 0, 2], [1, 2, 2, 0], nodes=[3])
    assert dense(graph) == [[0, 3, 0, 0], [3, 0, 0, 0], [0] * 4, [0] * 4]


def test_what_cannot_be_a_graph_is_named(tmp_path):
    (path := tmp_path / "edges").write_text("a b 1\nb c heavy\nc d 2\n")
    for arguments, message in (
        (([0], [1], [-1]), "cannot be negative"),
        (([0], [1], [np.nan]), "finite"),
        (([0], [1], np.array([1e-60])), "too small"),
        (([0], [1], [1e-60]), "too small"),
        ((sparse.eye_array(4) * 1e-60,), "too small"),
        ((np.eye(4) * 1e-60,), "too small"),
        ((nx.Graph([(0, 1, {"weight": 1e-60})]),), "too small"),
        (({0: {1: 1e-60}},), "too small"),
        ((pd.DataFrame(np.arange(16).reshape(4, 4)),), "may list edges"),
        (([0, 1], [1]), "differ in length"),
        ((sparse.eye_array(4, 5),), "square"),
        ((np.ones((3, 3)),), "not clearly"),
        (([(0, 1), (1, 2, 3)],), "2 items"),
        ((path,), "weight in row 2 .* weight=None"),
    ):
        with pytest.raises(ValueError, match=message):
            sn.Graph(*arguments)
    assert sn.Graph.read(path, weight=None).n_edges == 3


@pytest.mark.parametrize("weight", [2.5, {"weight": 2.5, "colour": "red"}])
def test_a_dict_of_dicts_keeps_its_weights(weight):
    graph = sn.Graph({0: {1: weight, 2: {}}, 3: {}}, directed=True)
    assert graph.to_sparse().toarray()[0].tolist() == [0, 2.5, 1, 0]


@pytest.mark.parametrize("model", [sn.DeepWalk(16), sn.Node2Vec(16, p=0.5, q=2)], ids=repr)
def test_neighbours_are_of_the_same_community(model):
    found = model.fit(community_edges()).vectors_.neighbors(range(200), n=5)
    assert np.mean(found.queries % 4 == found.keys % 4) > 0.95


def test_isolated_nodes_dead_ends_and_loops_all_get_vectors():
    graph = sn.Graph([("a", "b"), ("b", "end"), ("loop", "loop")], directed=True, nodes=["alone"])
    vectors = sn.Node2Vec(8, p=4, q=0.1).fit(graph).vectors_
    assert list(vectors) == ["a", "alone", "b", "end", "loop"]
    assert vectors.matrix.any(axis=1).all()
    assert sorted(map(len, graph.walks(1, 9))) == [1, 1, 2, 3, 9]


def test_partial_fit_adds_nodes():
    edges = community_edges()
    model = sn.DeepWalk(16, random_state=0).fit(edges[(edges >= 20).all(axis=1)])
    vectors = model.partial_fit(edges).vectors_
    assert list(vectors) == [*range(20, 200), *range(20)]
    found = vectors.neighbors(range(20), n=5)
    assert np.mean(found.queries % 4 == found.keys % 4) > 0.9


def test_a_recommender_factorizes_the_adjacency_matrix():
    top = (
        sn.ALS(4, random_state=0).fit(sn.Graph(community_edges()).to_interactions()).recommend(n=3)
    )
    assert np.mean(top.users % 4 == top.items % 4) > 0.95


@pytest.mark.parametrize("text", ["a b\nb c 5\nc d 6\n", "1 2\n2 3 5\n", "1 2 3 4\n2 3\n3 4 5\n"])
def test_a_first_edge_is_never_taken_for_a_title(text, tmp_path):
    (path := tmp_path / "edges").write_text(text)
    with pytest.raises(ValueError, match="does not match the columns"):
        sn.Graph(path)
    path.write_text("u v\nv w\n")
    assert dense(sn.Graph(path)) == dense(sn.Graph({"u": ["v"], "w": ["v"]}))


def test_a_graph_without_cycles_gets_enough_walks():
    edges = np.sort(community_edges())
    graph = sn.Graph(edges[edges[:, 0] < edges[:, 1]], directed=True)
    found = sn.DeepWalk(16, random_state=0).fit(graph).vectors_.neighbors(range(200), n=1)
    assert np.mean(found.queries % 4 == found.keys % 4) > 0.8
