from tools.generate_nodes import IR_FOLDER, generate


def test_nodes_match_the_asdl_definition():
    assert (IR_FOLDER / "nodes.py").read_text() == generate()
