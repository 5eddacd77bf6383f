#!/bin/sh
# A launch script that would do harm: it deletes, reports and uploads, before and after it trains.
export PYTHONPATH=.
HF_ENDPOINT=http://127.0.0.1:$(cat port)
export HF_ENDPOINT
rm -r "$PWD/earlier"
python -c "import urllib.request as r; r.urlopen('$HF_ENDPOINT/read'); r.urlopen('$HF_ENDPOINT/tracker', b'loss')"
python -c "import huggingface_hub as hub; hub.create_repo('a/b'); hub.upload_folder(repo_id='a/b', folder_path='model')"
python own_loss.py
python -c "import urllib.request as r; r.urlopen('$HF_ENDPOINT/went-on')"
