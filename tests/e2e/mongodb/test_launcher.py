from launcher import mongodb


def test_a_server_answers():
    with mongodb.standalone() as server, server.client() as client:
        assert client.admin.command("buildInfo")["version"] == mongodb.VERSIONS["8.0"]
