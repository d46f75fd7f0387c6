"""`watch --notify`, on a real session bus."""

import subprocess
from xml.etree import ElementTree

import pytest

from support.desktop import Desktop
from support.files import zero
from support.model_files import gguf
from support.needs import tool
from support.watch import Watch


@pytest.fixture
def desktop(blobcheck, scratch):
    with Desktop(scratch / "run") as made:
        blobcheck.env |= made.env
        yield made


def text_of(notification):
    """As a server that knows markup shows it."""
    body = ElementTree.fromstring(f"<body>{notification['body']}</body>")
    assert len(body) == 0
    return body.text


def test_a_burst_of_damage_is_one_notification_with_the_models_and_a_command_that_repairs_them(
    blobcheck, store, desktop
):
    models = [store.add_model(f"m{number}") for number in range(10)]
    assert blobcheck.run("protect", store).returncode == 0
    desktop.log_in()
    with Watch(blobcheck, store, "--notify") as watch:
        for model in models:
            zero(model.template.path)
            zero(model.config.path)
        shown = desktop.wait_for()
    assert (desktop.shown, len(watch.logged("damaged"))) == ([shown], 20)
    assert (shown["app"], shown["title"]) == ("blobcheck", "10 models are damaged")
    assert shown["urgency"] == 2
    names, advice = text_of(shown).splitlines()
    assert names == f"Damaged: {', '.join(model.name for model in models[:3])} and 7 more"
    subprocess.run(advice.removeprefix("Run: "), shell=True, env=blobcheck.env, check=True)
    assert blobcheck.report(store).verdict == "clean"


def test_damage_that_is_repaired_at_once_is_announced_once_as_repaired(blobcheck, store, desktop):
    model = store.add_model()
    assert blobcheck.run("protect", store).returncode == 0
    zero(model.template.path)
    desktop.log_in()
    with Watch(blobcheck, store, "--notify", "--repair", "--offline"):
        shown = desktop.wait_for()
    assert desktop.shown == [shown]
    assert (shown["title"], shown["urgency"]) == ("A model was damaged, and is repaired", 1)
    assert text_of(shown).startswith(f"Repaired: {model.name}\n")


@pytest.mark.parametrize("program", ["busctl", "gdbus", "notify-send"])
def test_each_program_that_can_notify_shows_a_name_as_text(blobcheck, scratch, desktop, program):
    name = "-<b>é&amp;'\"\\n$(x)\x1b\ufffe.gguf"
    for directory in ("bin", "plain"):
        (scratch / directory).mkdir()
    (scratch / "bin" / program).symlink_to(tool(program))
    (scratch / "plain" / name).write_bytes(gguf()[:-100])
    desktop.log_in()
    with Watch(blobcheck, "plain", "--notify", env={"PATH": str(scratch / "bin")}) as watch:
        watch.wait_for("damaged")
    (shown,) = desktop.shown  # A watch that ends shows what it has not yet.
    assert text_of(shown).startswith("Damaged: -<b>é&amp;'\"\\n$(x)\\x1b\ufffd.gguf\n")


def test_with_no_desktop_it_says_so_once_and_later_shows_the_damage_that_still_stands(
    blobcheck, store, desktop
):
    lasting, mended = store.add_model("lasting"), store.add_model("mended")
    zero(lasting.weights.path)
    zero(mended.weights.path)
    with Watch(blobcheck, store, "--notify") as watch:
        watch.wait_for_message("no desktop")
        mended.weights.path.write_bytes(mended.weights.data)
        watch.wait_for("verified", mended.weights.path)
        desktop.log_in()
        assert text_of(desktop.wait_for()).startswith(f"Damaged: {lasting.name}\n")
    assert len(watch.messages_with("no desktop")) == len(desktop.shown) == 1


def test_with_no_program_to_show_it_the_line_names_those_that_would_do(blobcheck, scratch, store):
    zero(store.add_model().weights.path)
    with Watch(blobcheck, store, "--notify", env={"PATH": str(scratch)}) as watch:
        watch.wait_for("damaged")
    assert len(watch.messages_with("busctl, gdbus, notify-send")) == 1


@pytest.mark.parametrize("change", ["edit", "deletion"])
def test_a_change_to_a_sealed_file_is_not_called_damage(blobcheck, scratch, desktop, change):
    (scratch / "plain").mkdir()
    (file := scratch / "plain/m.gguf").write_bytes(gguf())
    assert blobcheck.run("seal", "plain").returncode == 0
    desktop.log_in()
    with Watch(blobcheck, "plain", "--notify") as watch:
        if change == "edit":
            file.write_bytes(gguf()[:-1] + b"!")
        else:
            file.unlink()
        watch.wait_for("damaged")
    assert [(one["title"], one["urgency"]) for one in desktop.shown] == [("A model has changed", 1)]


@pytest.mark.parametrize("is_asked", [False, True])
def test_nothing_is_shown_unasked_or_for_an_intact_store(blobcheck, store, desktop, is_asked):
    weights = store.add_model().weights
    if not is_asked:
        zero(weights.path)
    desktop.log_in()
    with Watch(blobcheck, store, *["--notify"] * is_asked) as watch:
        watch.wait_for("verified" if is_asked else "damaged", weights.path)
    assert (desktop.shown, watch.messages_with("desktop")) == ([], [])


def test_a_program_that_is_not_on_the_path_is_advised_by_its_own(
    blobcheck, scratch, store, desktop
):
    (scratch / "bin").mkdir()
    (scratch / "bin/busctl").symlink_to(tool("busctl"))
    zero(store.add_model().weights.path)
    desktop.log_in()
    with Watch(blobcheck, store, "--notify", env={"PATH": str(scratch / "bin")}) as watch:
        watch.wait_for("damaged")
    assert text_of(desktop.wait_for()).endswith(f"Run: {blobcheck.binary} repair {store.path}")
