"""`roceway stat --listen` under a real Prometheus, with the alerts and dashboard of contrib/."""

import json
import re
import signal

import pytest

from ops.common import ODD_NAME, Traffic, assert_finds, program
from support.debian_packages import output_of, require_debian, unpack
from support.machine import ROOT, wait_for

CONFIGURATION = ROOT / "contrib/prometheus/prometheus.yml"
ALERTS = ROOT / "contrib/prometheus/alerts.yml"
DASHBOARD = ROOT / "contrib/grafana/roceway.json"
CURL = "curl", "--fail", "--silent", "--noproxy", "*"


@pytest.fixture
def programs():
    """The folder of Prometheus's programs. Installing them would start a server on this machine."""
    require_debian()
    has_own_package = "Depends: promtool" in output_of("apt-cache", "depends", "prometheus")
    return unpack("prometheus", *(["promtool"] if has_own_package else [])) / "usr/bin"


def start_prometheus(hosts, programs):
    quick = re.sub("(?m)^rule_files.*", "", CONFIGURATION.read_text().replace("15s", "250ms"))
    (hosts.folder / "prometheus.yml").write_text(quick)
    options = "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:9090", "--log.level=warn"
    hosts.start(programs / "prometheus", "--config.file=prometheus.yml", *options)


def wait_for_data(hosts, query):
    """Returns the query's series when it has some, and each has a number."""

    def series():
        request = "--get", "127.0.0.1:9090/api/v1/query", "--data-urlencode", f"query={query}"
        answer = hosts.run(*CURL, *request, status=None)
        found = json.loads(answer.stdout)["data"]["result"] if answer.status == 0 else []
        return all(one["value"][1] != "NaN" for one in found) and found

    return wait_for(f"data for {query}", series)


def dashboard_queries():
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$__rate_interval", "1m")
            yield re.sub(r"\$(instance|mpi_job)", ".*", query)


def test_the_configuration_is_valid_and_the_alerts_fire(system, programs):
    system.run(programs / "promtool", "check", "config", CONFIGURATION)
    system.run(programs / "promtool", "test", "rules", ALERTS.with_name("alerts_test.yml"))


@pytest.mark.aside
@pytest.mark.limit(180)
def test_prometheus_gets_data_for_every_panel(mpi, hosts, build, programs):
    start_prometheus(hosts, programs)
    exporter = hosts.start(build.roceway, "stat", "--containers", "--listen")
    (hosts.folder / ODD_NAME).symlink_to(program(build, "job"))
    traffic = Traffic(mpi, "1+1", executable=f"./{ODD_NAME}").wait_until_running()

    scrape = *CURL, "127.0.0.1:9791/metrics"
    scraped = wait_for("the exporter", lambda: hosts.run(*scrape, status=None).stdout)
    for metrics in (scraped, hosts.run(build.roceway, "stat", "--prometheus").stdout):
        hosts.run(programs / "promtool", "check", "metrics", stdin=metrics)
    sockets = hosts.run("ss", "-Hltn", "sport = 9791").stdout.splitlines()
    assert [line.split()[3] for line in sockets] == ["127.0.0.1:9791"]
    second = hosts.run(build.roceway, "stat", "--listen", status="failure")
    assert "cannot listen at 127.0.0.1:9791: Address already in use" in second.stderr

    sent = wait_for_data(hosts, "rate(roceway_bytes_sent_total[1m]) > 0")
    assert sent[0]["metric"]["program"] == ODD_NAME
    # The metrics of the dashboard's variables and of the alerts exist too.
    names = set(re.findall("roceway_[a-z_]+", DASHBOARD.read_text() + ALERTS.read_text()))
    assert_finds(scraped, *(f"^{name}[ {{]" for name in sorted(names)))
    queries = list(dashboard_queries())
    assert queries
    for query in queries:
        wait_for_data(hosts, query)

    traffic.finish()
    exporter.send_signal(signal.SIGTERM)
    exporter.wait(status=0)
