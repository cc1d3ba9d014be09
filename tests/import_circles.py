"""A contract for import-linter. Its own forbid circles of packages, and this one of modules."""

from graphlib import CycleError, TopologicalSorter

import grimp
from importlinter import Contract, ContractCheck, fields, output


class NoCircles(Contract):
    """No module of `packages` imports itself by way of others, even inside a function."""

    packages = fields.ListField(subfield=fields.StringField())
    with_types = fields.BooleanField(default=False)  # count imports under `if TYPE_CHECKING` too

    def check(self, graph, verbose):
        if self.with_types:
            graph = grimp.build_graph(*self.session_options["root_packages"], cache_dir=None)
        modules = {*self.packages}.union(*map(graph.find_descendants, self.packages))
        imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["circle"]))
