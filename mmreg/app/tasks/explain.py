"""task=explain: splits a saved model's prediction for one text into its topics."""

from mmreg.app.config import input_settings
from mmreg.app.request import Request
from mmreg.app.terminal import console, plain, show_warnings
from mmreg.errors import InputError


def explain(request: Request) -> None:
    """Show why load=<model.npz> gives text="..." its score."""
    if request.command.text is None:
        raise InputError("Set text to the document to explain, as in text='Shrank after one wash.'")
    model = request.load_model()
    if "explain" not in model.offers():
        raise InputError(f"{model.name} has no prediction that splits into topics. Fit with model=slda.")
    # With one document, a setting such as data.authors is the value itself.
    inputs = {name: [value] for name, value in input_settings(request.config["data"]).items()}
    for line in str(model.explain(request.command.text, **inputs)).splitlines():
        console.print(plain(line))
    show_warnings(request.warnings)
