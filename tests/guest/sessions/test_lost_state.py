"""The tools say so when their state has ended with the sandbox's processes."""


def restarted(box):
    shell = box.ok("compute_shell", command="true")
    return shell["restarted"], box.ok("compute_python", code="1")["restarted"]


def start_job(box):
    return box.ok("compute_exec", command="true", background=True)["job"]


def test_each_new_start_is_reported_once_and_reuses_no_job_name(node, sandbox):
    box = sandbox()
    node.cli("checkpoint", "create", box.name, "before-any-shell")
    assert restarted(box) == (False, False)

    def restore():
        node.cli("checkpoint", "restore", box.name, "before-any-shell")

    def sleep():
        node.cli("shutdown", "--stop-sandboxes")
        node.process.wait()
        node.start()

    for end in (restore, sleep):
        job = start_job(box)
        end()
        assert [restarted(box), restarted(box)] == [(True, True), (False, False)]
        assert start_job(box) != job
        assert job in box.error("compute_job", job=job, action="wait")["message"]

    node.cli("sandbox", "fork", box.name, "twin")
    assert restarted(box) == (False, False)
    assert restarted(type(box)(node, "twin")) == (True, True)
