import pytest

pytest.register_assert_rewrite("rig")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a cluster through a fixture run in one process, so that it starts once."""
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        shared = [name for name, definitions in item._fixtureinfo.name2fixturedefs.items()
                  if definitions[-1].scope in ("module", "class")]
        if shared:
            item.add_marker(pytest.mark.xdist_group(f"{item.path.stem}.{min(shared)}"))
