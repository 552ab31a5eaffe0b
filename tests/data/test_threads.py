from threading import Event

from vqla_data.formats.mask_regions import in_threads


def test_an_abandoned_reader_does_not_wait_for_its_threads():
    release = Event()
    results = in_threads(release.wait, [5])
    _, working = next(results)
    results.close()
    assert not working.done()
    release.set()
    assert working.result()
