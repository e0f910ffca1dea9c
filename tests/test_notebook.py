import nbformat
from nbclient import NotebookClient

from tests import toys


def test_the_example_notebook_runs_and_its_explanation_shows_itself():
    notebook = nbformat.read(toys.EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": toys.EXAMPLES}}).execute()
    shown = [
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert any("<svg" in html and "The clue chain" in html for html in shown)
