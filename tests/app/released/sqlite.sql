BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('b387ce2d-9a54-476a-8d7e-2fcc65307478','1',1798588433000,1798588433000,'reviewbot');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('45f0ccb5-e885-4e1d-83d9-189c628827e8/0#0',1,'review','null',NULL,NULL,1798588434952,1798588437951,'portable_json','reviewbot',1798588437000);
INSERT INTO "operation_outputs" VALUES('e1a4cb87-337b-4542-b5c5-2c8803e19841/0#0',1,'command','{"is_stale":true,"approval":null,"pause":null}',NULL,NULL,1798588438080,1798588438129,'portable_json','reviewbot',1798588438000);
INSERT INTO "operation_outputs" VALUES('e1a4cb87-337b-4542-b5c5-2c8803e19841/0#0',2,'review','null',NULL,NULL,1798588438135,1798588438801,'portable_json','reviewbot',1798588438000);
INSERT INTO "operation_outputs" VALUES('6367c586-c9b2-45f8-a438-286cbe02b9db/0#0',1,'review','null',NULL,NULL,1798588438087,1798588439015,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('4e2e1090-1df4-460f-902a-836f246b933f/0#0',1,'review','null',NULL,NULL,1798588438270,1798588439093,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0',1,'command','{"is_stale":true,"approval":"c1018","pause":null}',NULL,NULL,1798588439179,1798588439304,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0',2,'run',NULL,NULL,'run/c1018#0',1798588439307,1798588439311,NULL,'reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0',3,'review','null',NULL,NULL,1798588439315,1798588439436,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('run/c1018#0',1,'start','null',NULL,NULL,1798588439440,1798588439449,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('run/c1018#0',2,'handle',NULL,NULL,'started/c1018#0',1798588439452,1798588439455,NULL,'reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('started/c1018#0',1,'review','null',NULL,NULL,1798588439518,1798588439663,'portable_json','reviewbot',1798588439000);
INSERT INTO "operation_outputs" VALUES('run/c1018#0',3,'jobs','null',NULL,NULL,1798588439457,1798588441263,'portable_json','reviewbot',1798588441000);
INSERT INTO "operation_outputs" VALUES('run/c1018#0',4,'handle',NULL,NULL,'ended/c1018#0',1798588441266,1798588441271,NULL,'reviewbot',1798588441000);
INSERT INTO "operation_outputs" VALUES('ended/c1018#0',1,'review','null',NULL,NULL,1798588441398,1798588441832,'portable_json','reviewbot',1798588441000);
INSERT INTO "operation_outputs" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0',1,'command','{"is_stale":true,"approval":"c1033","pause":null}',NULL,NULL,1798588442027,1798588442120,'portable_json','reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0',2,'run',NULL,NULL,'run/c1033#0',1798588442123,1798588442125,NULL,'reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('run/c1033#0',1,'start','null',NULL,NULL,1798588442235,1798588442240,'portable_json','reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('run/c1033#0',2,'handle',NULL,NULL,'started/c1033#0',1798588442243,1798588442248,NULL,'reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0',3,'review','null',NULL,NULL,1798588442127,1798588442246,'portable_json','reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('started/c1033#0',1,'review','null',NULL,NULL,1798588442358,1798588442479,'portable_json','reviewbot',1798588442000);
INSERT INTO "operation_outputs" VALUES('9f23a80c-daf1-499d-b786-e1f3c985ff2b/0#0',1,'command','{"is_stale":true,"approval":null,"pause":null}',NULL,NULL,1798588444062,1798588444083,'portable_json','reviewbot',1798588444000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('CC9F5F0C5406CDCC83B3BE24190372E2','pulls',NULL,4,NULL,NULL,1,1,0.15,1798588433000,1798588433756,'reviewbot',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('0C5DBE3296EE0EBDEB01751069D52A0D','gpu',2,NULL,NULL,NULL,1,0,0.15,1798588433000,1798588433768,'reviewbot',NULL,NULL,NULL,NULL);
CREATE TABLE reviewbot_approvals (
	repository BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	id TEXT NOT NULL, 
	terms TEXT NOT NULL, 
	state TEXT NOT NULL, 
	result TEXT, 
	shown TEXT, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (repository, number, id)
);
INSERT INTO "reviewbot_approvals" VALUES(3967556775,2,'c1018','{"by":"maintainer","head":"bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","base_ref":"refs/heads/main","base":"5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0","jobs":["output"],"workflow":"reviewbot-verify.yml","seed":"c46c21680ad6eefa20cff2c8f67afb55"}','done','{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "staged": false, "repository_url": "http://127.0.0.1:44131/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "rerun", "severity": "blocker", "path": null, "line": null, "symbol": "output", "summary": "The job `output` failed. Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "origin": "introduced", "evidence": [{"text": "The job `output` ran `python train.py` at `bd750cfe5` on CPU.", "place": null}], "actions": [{"text": "Mend the change, and run the job again.", "edits": [], "command": "reviewbot verify --job output", "safe": false, "whole": false}], "fingerprint": "0a284490d56e8486", "excerpt": null, "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [{"job": "output", "kind": "same-output", "status": "failed", "summary": "Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "details": [], "commit": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "device": "CPU", "versions": {}, "command": "python train.py", "seconds": 2.0, "log_tail": null, "url": "http://127.0.0.1:44131/acme/released/actions/runs/1029"}], "submodules": [], "checked": [{"rule": "rerun", "details": []}], "not_checked": [], "not_applicable": [], "disabled": ["ai", "broken-import", "ci-coverage", "claim", "dead-helper", "dropped-patch", "duplicate-definition", "golden-drift", "golden-values", "import-order", "inherited-config", "lint", "merge-conflict", "path-anchoring", "perf-evidence", "stale-gate", "submodule-pin", "topology", "undefined-name", "unread-option", "workflow-context"], "ai": null}','9a195e54af6db484a64470d7872ce3174dcc047478d112a598858410310bca07',1.79858843929681110375e+09);
INSERT INTO "reviewbot_approvals" VALUES(3967556775,3,'c1033','{"by":"maintainer","head":"6484f1863d62cf94381471fe0a0d60588862a19d","base_ref":"refs/heads/main","base":"5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0","jobs":["output"],"workflow":"reviewbot-verify.yml","seed":"c7d89739cd6896a1f5ae2310fba799d2"}','running',NULL,'98a8bc4d56efa4050e4f58170f9c4ba3210a2298ece2c70ecd91c6eba178209f',1.7985884421152312756e+09);
CREATE TABLE reviewbot_dismissals (
	repository BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	"by" TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	head TEXT NOT NULL, 
	PRIMARY KEY (repository, number, fingerprint)
);
INSERT INTO "reviewbot_dismissals" VALUES(3967556775,1,'8c89350763bc84e7','maintainer','set at run time','59bd7c22a3903a01a76e51e10bb9e2b962c1aaff');
CREATE TABLE reviewbot_groups (
	repository BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	head TEXT NOT NULL, 
	base TEXT NOT NULL, 
	ref TEXT NOT NULL, 
	report TEXT, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (repository, number, head)
);
CREATE TABLE reviewbot_heads (
	repository BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	sha TEXT NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	has_open_check BOOLEAN NOT NULL, 
	PRIMARY KEY (repository, number, sha)
);
INSERT INTO "reviewbot_heads" VALUES(3967556775,1,'59bd7c22a3903a01a76e51e10bb9e2b962c1aaff',1798588434.0,1);
INSERT INTO "reviewbot_heads" VALUES(3967556775,2,'bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78',1798588439.0,0);
INSERT INTO "reviewbot_heads" VALUES(3967556775,3,'6484f1863d62cf94381471fe0a0d60588862a19d',1798588440.0,0);
INSERT INTO "reviewbot_heads" VALUES(3967556775,1,'a142aba1e3266d52981f54ae27c44809cb9b6ebc',1798588445.0,0);
CREATE TABLE reviewbot_reviews (
	repository BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	inputs TEXT, 
	report TEXT, 
	posted TEXT, 
	was_asked BOOLEAN NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (repository, number)
);
INSERT INTO "reviewbot_reviews" VALUES(3967556775,1,'4f99df24d4f1b0729a3f93a8a59d27d0a2a9de81b539d69b6a396a37904d94c2e43ac2296c6fdcf49554279596231b9eea2a0f59c64f38b23637f192436f6b08','{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "staged": false, "repository_url": "http://127.0.0.1:44131/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "undefined-name", "severity": "blocker", "path": "rates.py", "line": 1, "symbol": "decay", "summary": "`decay` is used, but nothing imports or defines it.", "origin": "introduced", "evidence": [{"text": "The module''s top level uses `decay`: `A = 2 * decay`", "place": {"path": "rates.py", "line": 1, "end_line": null, "commit": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "repository_url": null, "submodule": null}}, {"text": "Python raises `NameError` on reaching that line.", "place": null}], "actions": [{"text": "Import or define `decay`, or remove its uses.", "edits": [], "command": null, "safe": false, "whole": false}], "fingerprint": "7dc6202ee16773f2", "excerpt": "A = 2 * decay", "group": null, "written_by": null}, {"rule": "undefined-name", "severity": "blocker", "path": "rates.py", "line": 2, "symbol": "injected", "summary": "`injected` is used, but nothing imports or defines it.", "origin": "introduced", "evidence": [{"text": "The module''s top level uses `injected`: `B = 2 * injected`", "place": {"path": "rates.py", "line": 2, "end_line": null, "commit": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "repository_url": null, "submodule": null}}, {"text": "Python raises `NameError` on reaching that line.", "place": null}], "actions": [{"text": "Import or define `injected`, or remove its uses.", "edits": [], "command": null, "safe": false, "whole": false}], "fingerprint": "8c89350763bc84e7", "excerpt": "B = 2 * injected", "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [], "submodules": [], "checked": [{"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "rerun", "reason": "only `reviewbot verify` runs jobs"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}',NULL,1,1.7985884443965268135e+09);
INSERT INTO "reviewbot_reviews" VALUES(3967556775,2,'1183b433de6c2271f8e465f12f3a647ae16cf457823f05ccd98091f3dc32586b4930d123100e6b060a63a8dc2baae2da2164da50f941f18b4d6b10ea46fcbfce','{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "staged": false, "repository_url": "http://127.0.0.1:44131/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "rerun", "severity": "blocker", "path": null, "line": null, "symbol": "output", "summary": "The job `output` failed. Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "origin": "introduced", "evidence": [{"text": "The job `output` ran `python train.py` at `bd750cfe5` on CPU.", "place": null}], "actions": [{"text": "Mend the change, and run the job again.", "edits": [], "command": "reviewbot verify --job output", "safe": false, "whole": false}], "fingerprint": "0a284490d56e8486", "excerpt": null, "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [{"job": "output", "kind": "same-output", "status": "failed", "summary": "Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "details": [], "commit": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "device": "CPU", "versions": {}, "command": "python train.py", "seconds": 2.0, "log_tail": null, "url": "http://127.0.0.1:44131/acme/released/actions/runs/1029"}], "submodules": [], "checked": [{"rule": "rerun", "details": []}, {"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}','ecd393f51e2baf4c0849f24d060e752bc92950bb3076d4518f214fbc1f48532d',0,1.7985884418293747902e+09);
INSERT INTO "reviewbot_reviews" VALUES(3967556775,3,'096ac40b2e55c80990f73e14bf7df259415870c121d4044a08f00a37a2ff12e4e43ac2296c6fdcf49554279596231b9eea2a0f59c64f38b23637f192436f6b08','{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "6484f1863d62cf94381471fe0a0d60588862a19d", "staged": false, "repository_url": "http://127.0.0.1:44131/acme/released", "files_changed": 1, "packs": [], "findings": [], "waived": [], "claims": [], "runs": [], "submodules": [], "checked": [{"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "rerun", "reason": "only `reviewbot verify` runs jobs"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}','896ea31901ef459275e1a0792124dff84ef4ca5c78e7d26be0f641ef26cdec73',0,1.79858843909026718142e+09);
CREATE TABLE reviewbot_version (
	version INTEGER
);
INSERT INTO "reviewbot_version" VALUES(1);
CREATE TABLE reviewbot_workers (
	id TEXT NOT NULL, 
	beats BIGINT NOT NULL, 
	lost_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "reviewbot_workers" VALUES('b20d142684c55778',2,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('45f0ccb5-e885-4e1d-83d9-189c628827e8/0#0','{"namedArgs":{},"positionalArgs":["45f0ccb5-e885-4e1d-83d9-189c628827e8/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":"59bd7c22a3903a01a76e51e10bb9e2b962c1aaff","comment":null},0]}',1798588434000);
INSERT INTO "workflow_input" VALUES('e1a4cb87-337b-4542-b5c5-2c8803e19841/0#0','{"namedArgs":{},"positionalArgs":["e1a4cb87-337b-4542-b5c5-2c8803e19841/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1011,"body":"/reviewbot dismiss set at run time","created_at":1798588438.0,"is_inline":true,"thread":1006}},0]}',1798588437000);
INSERT INTO "workflow_input" VALUES('6367c586-c9b2-45f8-a438-286cbe02b9db/0#0','{"namedArgs":{},"positionalArgs":["6367c586-c9b2-45f8-a438-286cbe02b9db/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"outsider","is_from_bot":false,"head":"bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","comment":null},0]}',1798588438000);
INSERT INTO "workflow_input" VALUES('4e2e1090-1df4-460f-902a-836f246b933f/0#0','{"namedArgs":{},"positionalArgs":["4e2e1090-1df4-460f-902a-836f246b933f/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"outsider","is_from_bot":false,"head":"6484f1863d62cf94381471fe0a0d60588862a19d","comment":null},0]}',1798588438000);
INSERT INTO "workflow_input" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0','{"namedArgs":{},"positionalArgs":["88027354-9c97-4a10-b353-5fb38945e814/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1018,"body":"/ok to test bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","created_at":1798588441.0,"is_inline":false,"thread":null}},0]}',1798588438000);
INSERT INTO "workflow_input" VALUES('run/c1018#0','{"namedArgs":{},"positionalArgs":["c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}',1798588439000);
INSERT INTO "workflow_input" VALUES('started/c1018#0','{"namedArgs":{},"positionalArgs":["started/c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}',1798588439000);
INSERT INTO "workflow_input" VALUES('ended/c1018#0','{"namedArgs":{},"positionalArgs":["ended/c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}',1798588441000);
INSERT INTO "workflow_input" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0','{"namedArgs":{},"positionalArgs":["a021f775-842b-4457-a761-5be320ac902e/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1033,"body":"/ok to test 6484f1863d62cf94381471fe0a0d60588862a19d","created_at":1798588442.0,"is_inline":false,"thread":null}},0]}',1798588441000);
INSERT INTO "workflow_input" VALUES('run/c1033#0','{"namedArgs":{},"positionalArgs":["c1033",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}',1798588442000);
INSERT INTO "workflow_input" VALUES('started/c1033#0','{"namedArgs":{},"positionalArgs":["started/c1033",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}',1798588442000);
INSERT INTO "workflow_input" VALUES('9f23a80c-daf1-499d-b786-e1f3c985ff2b/0#0','{"namedArgs":{},"positionalArgs":["9f23a80c-daf1-499d-b786-e1f3c985ff2b/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":null,"comment":{"id":1037,"body":"/reviewbot review","created_at":1798588444.0,"is_inline":false,"thread":null}},0]}',1798588443000);
INSERT INTO "workflow_input" VALUES('421ce9fe-c0a7-46cf-ba97-b259824958d5/0#0','{"namedArgs":{},"positionalArgs":["421ce9fe-c0a7-46cf-ba97-b259824958d5/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":"a142aba1e3266d52981f54ae27c44809cb9b6ebc","comment":null},0]}',1798588444000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('45f0ccb5-e885-4e1d-83d9-189c628827e8/0#0','null',NULL,1798588437000);
INSERT INTO "workflow_output" VALUES('e1a4cb87-337b-4542-b5c5-2c8803e19841/0#0','null',NULL,1798588438000);
INSERT INTO "workflow_output" VALUES('6367c586-c9b2-45f8-a438-286cbe02b9db/0#0','null',NULL,1798588439000);
INSERT INTO "workflow_output" VALUES('4e2e1090-1df4-460f-902a-836f246b933f/0#0','null',NULL,1798588439000);
INSERT INTO "workflow_output" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0','null',NULL,1798588439000);
INSERT INTO "workflow_output" VALUES('started/c1018#0','null',NULL,1798588439000);
INSERT INTO "workflow_output" VALUES('run/c1018#0','null',NULL,1798588441000);
INSERT INTO "workflow_output" VALUES('ended/c1018#0','null',NULL,1798588441000);
INSERT INTO "workflow_output" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0','null',NULL,1798588442000);
INSERT INTO "workflow_output" VALUES('started/c1033#0','null',NULL,1798588442000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('45f0ccb5-e885-4e1d-83d9-189c628827e8/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588434000,1798588437000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588434000,NULL,0,'3967556775:1',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588437000,'null',NULL,NULL,0,'reviewbot','d6fd79ed-42b3-49b1-9a0c-301108f49b19',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('e1a4cb87-337b-4542-b5c5-2c8803e19841/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588437000,1798588438000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588438000,NULL,0,'3967556775:1',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588438000,'null',NULL,NULL,0,'reviewbot','24111902-8cc4-4934-a63d-3c2923ccbbec',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('6367c586-c9b2-45f8-a438-286cbe02b9db/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588438000,1798588439000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588438000,NULL,0,'3967556775:2',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588439000,'null',NULL,NULL,0,'reviewbot','9192b235-62c9-47b2-a814-f77c1bb5bb40',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('4e2e1090-1df4-460f-902a-836f246b933f/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588438000,1798588439000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588438000,NULL,0,'3967556775:3',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588439000,'null',NULL,NULL,0,'reviewbot','1b4fc3d8-b96f-4144-b6d3-2f57b3da5047',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('88027354-9c97-4a10-b353-5fb38945e814/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588438000,1798588439000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588439000,NULL,0,'3967556775:2',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588439000,'null',NULL,NULL,0,'reviewbot','b1f52080-3542-48d5-bd44-5db61afcf6ce',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('run/c1018#0','SUCCESS','run',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588439000,1798588441000,'1','',NULL,NULL,1,'gpu',NULL,NULL,NULL,1798588439000,NULL,0,NULL,NULL,NULL,'88027354-9c97-4a10-b353-5fb38945e814/0#0','portable_json',NULL,0,0,1798588441000,'null',NULL,NULL,0,'reviewbot','03f36120-a9fc-41fd-b16c-ab054189e0e1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('started/c1018#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588439000,1798588439000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588439000,NULL,0,'3967556775:2',NULL,NULL,'run/c1018#0','portable_json',NULL,0,0,1798588439000,'null',NULL,NULL,0,'reviewbot','29be59aa-df05-463e-9807-19ae237002ad',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('ended/c1018#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588441000,1798588441000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588441000,NULL,0,'3967556775:2',NULL,NULL,'run/c1018#0','portable_json',NULL,0,0,1798588441000,'null',NULL,NULL,0,'reviewbot','64743792-0f4b-4672-98a6-a887ad22396c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('a021f775-842b-4457-a761-5be320ac902e/0#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588441000,1798588442000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588442000,NULL,0,'3967556775:3',NULL,NULL,NULL,'portable_json',NULL,0,0,1798588442000,'null',NULL,NULL,0,'reviewbot','48d37e13-a37e-440a-9ff7-0fda9521dc3b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('run/c1033#0','PENDING','run',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588442000,1798588442000,'1','',NULL,NULL,1,'gpu',NULL,NULL,NULL,1798588442000,NULL,0,NULL,NULL,'8d2e192c-b4ef-4904-80db-1cc821396887','a021f775-842b-4457-a761-5be320ac902e/0#0','portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'reviewbot','2bd1a833-04c7-4db0-84d1-c9714cd028cd',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('started/c1033#0','SUCCESS','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588442000,1798588442000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588442000,NULL,0,'3967556775:3',NULL,NULL,'run/c1033#0','portable_json',NULL,0,0,1798588442000,'null',NULL,NULL,0,'reviewbot','2e0b36a9-f188-48bc-b891-8b4c815098c4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('9f23a80c-daf1-499d-b786-e1f3c985ff2b/0#0','PENDING','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588443000,1798588444000,'1','',NULL,NULL,1,'pulls',NULL,NULL,NULL,1798588444000,NULL,0,'3967556775:1',NULL,'add2a943-feff-4f81-83ed-0e9c980b738b',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'reviewbot','15ada16b-5fca-41f3-95a3-397bf5a4a72e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('421ce9fe-c0a7-46cf-ba97-b259824958d5/0#0','ENQUEUED','handle',NULL,NULL,NULL,NULL,NULL,NULL,'b20d142684c55778',1798588444000,1798588444000,'1','',NULL,NULL,0,'pulls',NULL,NULL,NULL,NULL,NULL,0,'3967556775:1',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'reviewbot','2853bf92-124b-476c-8362-1462e42543f9',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX ix_reviewbot_heads_sha ON reviewbot_heads (sha);
CREATE INDEX ix_reviewbot_groups_head ON reviewbot_groups (head);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
