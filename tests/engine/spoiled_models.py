"""As a venv's sitecustomize, spoils two models and one probe of the stack underneath."""

import importlib.machinery


def returns_nan(module):
    module.Gemma2MLP.forward = lambda self, hidden: hidden * float("nan")


def raises(module):
    def forward(self, hidden):
        raise RuntimeError("planted")

    module.Phi3MLP.forward = forward


def has_no_falcon_config(module):
    def refuse(self, **options):
        raise OSError("planted")

    module.FalconConfig.__init__ = refuse


PATCHES = {
    "transformers.models.gemma2.modeling_gemma2": returns_nan,
    "transformers.models.phi3.modeling_phi3": raises,
    "transformers.models.falcon.configuration_falcon": has_no_falcon_config,
}
execute = importlib.machinery.SourceFileLoader.exec_module


def execute_and_patch(loader, module):
    execute(loader, module)
    if module.__name__ in PATCHES:
        PATCHES[module.__name__](module)


importlib.machinery.SourceFileLoader.exec_module = execute_and_patch
