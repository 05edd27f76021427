"""Maps and modes change under traffic, and a bad file changes nothing."""

from e2e.production.front import is_denied
from e2e.production.writers import Writers

LENIENT = '\nrules: { scan: "off", unmapped: "off" }\n'
BROKEN = ["", "version: 1\npatterns: [", "version: 1\npaterns: {}", "\0\0\0"]


def test_a_hundred_reloads_cause_no_error(serve, database):
    front = serve()
    with Writers(front.driver(), pause=0.05) as writers:
        writers.await_progress()
        for number in range(100):
            good = database.access_map.replace("add-one", f"add-{number % 2}")
            front.gateway.reload(BROKEN[number // 5 % 4] if number % 5 == 0 else good)
        writers.await_progress()
    assert writers.errors == []
    writers.assert_exactly_once(database)
    assert front.metric("reloads_total", result="failed") >= 20
    assert front.metric("requests_total", pattern="add-1") > 0


def test_edits_are_noticed_and_bad_ones_leave_the_old_policy(serve, database):
    front = serve()
    driver, file = front.driver(), front.gateway.map_file
    for spoil in [lambda: file.write_text(""), file.unlink]:
        assert not front.await_reload(spoil)
        assert is_denied(driver.scan)
        assert driver.count(0) == 0
    assert "map.yaml:1: the file is empty" in front.log()
    assert f"cannot read {file}" in front.log()

    assert front.await_reload(lambda: file.write_text(database.access_map + LENIENT))
    assert not is_denied(driver.scan)


def test_a_configmaps_symlink_swap_is_noticed(serve, database, tmp_path):
    def publish(version, text):
        (tmp_path / version).mkdir()
        (tmp_path / version / "map.yaml").write_text(text)
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").replace(tmp_path / "..data")

    publish("..1", database.access_map + LENIENT)
    (tmp_path / "map.yaml").symlink_to("..data/map.yaml")
    front = serve(map=str(tmp_path / "map.yaml"))
    driver = front.driver()
    assert not is_denied(driver.scan)
    assert front.await_reload(lambda: publish("..2", database.access_map))
    assert is_denied(driver.scan)


def test_the_mode_reloads_and_what_needs_a_restart_says_so(serve):
    front = serve(mode="observe")
    driver = front.driver()
    assert not is_denied(driver.scan)
    front.door["mode"] = "enforce"
    assert front.await_reload(front.save_config)
    assert is_denied(driver.scan)

    front.door |= {"mode": "observe", "name": "another"}
    assert not front.await_reload(front.save_config)
    assert "need a restart" in front.log()
    assert is_denied(driver.scan)
