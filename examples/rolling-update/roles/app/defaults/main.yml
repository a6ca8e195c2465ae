app_workers: 4
