from ._listing import list_benchmarks as list_benchmarks
