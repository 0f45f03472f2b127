# Scrapes `roceway stat --listen`. List every host of the cluster as a target.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: roceway
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9791"]
