"""A contract for import-linter. Its own forbid circles of packages, and this one of modules."""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, fields, output


class NoCircles(Contract):
    """No module of `packages` imports itself by way of others, even inside a function."""

    packages = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        modules = {*self.packages}.union(*map(graph.find_descendants, self.packages))
        imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["circle"]))
