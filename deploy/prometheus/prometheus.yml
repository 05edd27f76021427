global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alert ShapegateDown looks for this job's name.
  - job_name: shapegate
    static_configs:
      # The admin address of every replica. They share nothing, so each is scraped by itself.
      - targets: ["127.0.0.1:9464"]
