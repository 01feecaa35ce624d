from graphlib import TopologicalSorter

import grimp


def test_no_module_leads_back_to_itself():
    """Imports inside functions count. Those only for annotations do not."""
    graph = grimp.build_graph("schedc", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300
