"""What `foveal teach` calls the pictures that it is given, and what it says of them."""

import pytest

import foveal
from foveal.drivers.pictures import save_picture
from testbed.staging import backdrop, foveal_command


@pytest.fixture
def teach(tmp_path, memory, things):
    """Lays out the files, runs the command for each list of words, and gives the views of each label."""

    def teach(files, *runs):
        for name, thing in zip(files.split(), things.values(), strict=False):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            save_picture(tmp_path / name, thing)
        for words in runs:
            assert foveal_command("teach", *words.split(), "--memory", memory, cwd=tmp_path).returncode == 0
        with foveal.Agent(memory) as agent:
            return {known.label: known.views for known in agent.objects()}

    return teach


SIDES = "things/alien/front.png things/alien/back.png things/batman/front.png"


@pytest.mark.parametrize(
    ("files", "runs", "views"),
    [
        (SIDES, ["things"], {"alien": 2, "batman": 1}),
        (SIDES, ["things --label toy"], {"toy": 3}),
        (SIDES, ["things/alien things/batman"], {"back": 1, "alien/front": 1, "batman": 1}),
        ("alien/front.png batman/front.png", ["alien batman"] * 2, {"alien": 2, "batman": 2}),
        ("alien/front.png batman/front.png", ["alien/front.png batman/front.png"], {"alien": 1, "batman": 1}),
        ("alien/front.png batman/front.png", ["alien", "batman", "./alien/../alien"], {"front": 2, "batman/front": 1}),
        ("a/set/front.png b/set/front.png", ["a/set b/set"], {"set": 1, "set/front": 1}),
        ("monday/mug/1.png tuesday/mug/1.png", ["monday tuesday"], {"mug": 2}),
        ("cans/tin.png boxes/tea.png", ["cans boxes"], {"tin": 1, "tea": 1}),
        ("a/shot.png b/mug.png", ["a/shot.png --label mug", "b/mug.png"], {"mug": 2}),
    ],
)
def test_pictures_from_different_folders_never_join_by_their_file_names(teach, files, runs, views):
    assert teach(files, *runs) == views


def test_it_says_when_the_whole_picture_was_taken_for_the_object(tmp_path, memory, things):
    save_picture(tmp_path / "room.jpg", backdrop(80))
    save_picture(tmp_path / "can.png", things["can"])
    can, room = foveal_command("teach", tmp_path, "--memory", memory).stdout.splitlines()
    assert "whole picture" in room and "whole" not in can
