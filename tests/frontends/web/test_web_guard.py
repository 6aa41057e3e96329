"""Who may use the server, and for what."""

import re
import socket


def test_every_route_needs_the_token(web, page):
    asset = re.search(r'src="\./(assets/[^"]+)"', web.request(web.path)[1])[1]
    for route in ("", "config", "theme.css", asset):
        assert web.request(web.path + route)[0] == 200
        assert web.request(f"/{route}")[0] == web.request(f"{web.path[:-2]}/{route}")[0] == 403
    assert web.request("/gradio_api/run/send", "{}")[0] == web.deliver(secret="wrong") == 403
    assert page.driver.get_cookies() == []
    page.driver.get(f"http://127.0.0.1:{web.port}/")
    page.sees("body", "The token is missing")


def test_other_sites_are_refused(web, page):
    look = ("look", "a tab from some origin", 0)
    assert web.call(*look, Origin=f"http://127.0.0.1:{web.port}")[0] == 200
    assert web.request(web.path, Host=f"localhost:{web.port}")[0] == 200
    for origin in ("https://site.test", web.agent.endpoint.origin, "null"):
        assert web.call(*look, Origin=origin)[0] == 403
    assert web.request(web.path, Host=f"site.test:{web.port}")[0] == 403
    assert web.request(f"{web.path}config", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="script")[0] == 403
    web.agent.endpoint.pages["/link"] = ("text/html", f'<a href="{web.url}">Tether</a>'.encode())
    page.driver.get(f"{web.agent.endpoint.origin}/link")
    page.click("a")
    page.sees("#status", "Ready")


def test_no_file_of_the_machine_is_served(web):
    path = web.agent.put("private.txt", "private")
    routes = [f"gradio_api/file={path}", f"gradio_api/file/{path}", f"gradio_api/proxy={web.agent.url}/models"]
    routes += [f"static/{'../' * 12}{path}", f"assets/{'%2e%2e/' * 12}{path}", f"static/{path}"]
    for route in routes:
        assert web.request(web.path + route) == (404, "There is nothing here.")
    assert web.request(f"{web.path}gradio_api/upload", "data") == (404, "There is nothing here.")


def test_a_taken_port_is_named(agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = agent.run(task=None, args=["--web", "--port", port], code=2)
    assert f"Cannot listen on port {port}: Address already in use." in run.err
