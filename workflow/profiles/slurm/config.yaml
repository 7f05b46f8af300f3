# Add your site's own with: --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 100
keep-going: true
rerun-incomplete: true
# Seconds that a shared file system may take to show a job's output.
latency-wait: 60
