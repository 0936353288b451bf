import pandas as pd

from mmreg.app.cli import main


def test_a_folder_on_a_cluster_gives_the_tables_of_one_file_on_threads(client, reviews, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reviews.to_parquet("all.parquet")
    shared = "model=slda model.n_components=4 model.n_sweeps=12 model.partitions=4 evaluation.folds=0"
    shared += " model.response_variance=1 regularizer=[word,doc] model.block_moves=false tracking.enabled=false"
    shared = shared.split()
    assert not main([*shared, "data.path=all.parquet", "hydra.run.dir=threads"])
    assert not main([*shared, f"data.path={folder}", f"cluster={client.scheduler.address}", "hydra.run.dir=workers"])
    for name in ("topics.csv", "documents.csv"):
        ours = pd.read_csv(f"workers/{name}").drop(columns="npmi", errors="ignore")
        pd.testing.assert_frame_equal(ours, pd.read_csv(f"threads/{name}")[ours.columns], check_exact=True)
    assert (tmp_path / "workers/report.html").is_file()
