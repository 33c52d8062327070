SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.notifications_function() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    payload text := NEW.destination_uuid || '::' || NEW.topic;
BEGIN
    PERFORM pg_notify('dbos_notifications_channel', payload);
    RETURN NEW;
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.reviewbot_approvals (
    repository bigint NOT NULL,
    number bigint NOT NULL,
    id text NOT NULL,
    terms text NOT NULL,
    state text NOT NULL,
    result text,
    shown text,
    at double precision NOT NULL
);
CREATE TABLE public.reviewbot_dismissals (
    repository bigint NOT NULL,
    number bigint NOT NULL,
    fingerprint text NOT NULL,
    by text NOT NULL,
    reason text NOT NULL,
    head text NOT NULL
);
CREATE TABLE public.reviewbot_groups (
    repository bigint NOT NULL,
    number bigint NOT NULL,
    head text NOT NULL,
    base text NOT NULL,
    ref text NOT NULL,
    report text,
    at double precision NOT NULL
);
CREATE TABLE public.reviewbot_heads (
    repository bigint NOT NULL,
    number bigint NOT NULL,
    sha text NOT NULL,
    seen_at double precision NOT NULL,
    has_open_check boolean NOT NULL
);
CREATE TABLE public.reviewbot_reviews (
    repository bigint NOT NULL,
    number bigint NOT NULL,
    inputs text,
    report text,
    posted text,
    was_asked boolean NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.reviewbot_version (
    version integer
);
CREATE TABLE public.reviewbot_workers (
    id text NOT NULL,
    beats bigint NOT NULL,
    lost_at double precision
);
INSERT INTO dbos.application_versions VALUES ('91c5a4b7-8e17-442e-bfe2-0ef431e10cc4', '1', 1798588451490, 1798588451490, 'reviewbot');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.operation_outputs VALUES ('b2d175fe-660a-4a16-aceb-a1cc9348dfb3/0#0', 1, 'review', 'null', NULL, NULL, 1798588452778, 1798588455852, 'portable_json', 'reviewbot', 1798588455858);
INSERT INTO dbos.operation_outputs VALUES ('c480f564-378c-422a-ae75-f1118a5ae845/0#0', 1, 'command', '{"is_stale":true,"approval":null,"pause":null}', NULL, NULL, 1798588456200, 1798588456451, 'portable_json', 'reviewbot', 1798588456460);
INSERT INTO dbos.operation_outputs VALUES ('c480f564-378c-422a-ae75-f1118a5ae845/0#0', 2, 'review', 'null', NULL, NULL, 1798588456467, 1798588457645, 'portable_json', 'reviewbot', 1798588457657);
INSERT INTO dbos.operation_outputs VALUES ('9f445328-047f-4701-8007-12ca88402605/0#0', 1, 'review', 'null', NULL, NULL, 1798588456201, 1798588459044, 'portable_json', 'reviewbot', 1798588459047);
INSERT INTO dbos.operation_outputs VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 1, 'command', '{"is_stale":true,"approval":"c1018","pause":null}', NULL, NULL, 1798588459188, 1798588460135, 'portable_json', 'reviewbot', 1798588460146);
INSERT INTO dbos.operation_outputs VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 2, 'run', NULL, NULL, 'run/c1018#0', 1798588460159, 1798588460230, NULL, 'reviewbot', 1798588460208);
INSERT INTO dbos.operation_outputs VALUES ('e799b051-b386-427a-995c-e19015dacd66/0#0', 1, 'review', 'null', NULL, NULL, 1798588456734, 1798588460456, 'portable_json', 'reviewbot', 1798588460488);
INSERT INTO dbos.operation_outputs VALUES ('run/c1018#0', 1, 'start', 'null', NULL, NULL, 1798588460811, 1798588461007, 'portable_json', 'reviewbot', 1798588461011);
INSERT INTO dbos.operation_outputs VALUES ('run/c1018#0', 2, 'handle', NULL, NULL, 'started/c1018#0', 1798588461015, 1798588461110, NULL, 'reviewbot', 1798588461066);
INSERT INTO dbos.operation_outputs VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 3, 'review', 'null', NULL, NULL, 1798588460250, 1798588461203, 'portable_json', 'reviewbot', 1798588461207);
INSERT INTO dbos.operation_outputs VALUES ('started/c1018#0', 1, 'review', 'null', NULL, NULL, 1798588461483, 1798588462027, 'portable_json', 'reviewbot', 1798588462031);
INSERT INTO dbos.operation_outputs VALUES ('run/c1018#0', 3, 'jobs', 'null', NULL, NULL, 1798588461138, 1798588466400, 'portable_json', 'reviewbot', 1798588466402);
INSERT INTO dbos.operation_outputs VALUES ('run/c1018#0', 4, 'handle', NULL, NULL, 'ended/c1018#0', 1798588466403, 1798588466409, NULL, 'reviewbot', 1798588466407);
INSERT INTO dbos.operation_outputs VALUES ('ended/c1018#0', 1, 'review', 'null', NULL, NULL, 1798588466516, 1798588467770, 'portable_json', 'reviewbot', 1798588467772);
INSERT INTO dbos.operation_outputs VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 1, 'command', '{"is_stale":true,"approval":"c1033","pause":null}', NULL, NULL, 1798588468000, 1798588468415, 'portable_json', 'reviewbot', 1798588468427);
INSERT INTO dbos.operation_outputs VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 2, 'run', NULL, NULL, 'run/c1033#0', 1798588468430, 1798588468455, NULL, 'reviewbot', 1798588468443);
INSERT INTO dbos.operation_outputs VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 3, 'review', 'null', NULL, NULL, 1798588468462, 1798588468639, 'portable_json', 'reviewbot', 1798588468642);
INSERT INTO dbos.operation_outputs VALUES ('run/c1033#0', 1, 'start', 'null', NULL, NULL, 1798588468657, 1798588468670, 'portable_json', 'reviewbot', 1798588468672);
INSERT INTO dbos.operation_outputs VALUES ('run/c1033#0', 2, 'handle', NULL, NULL, 'started/c1033#0', 1798588468673, 1798588468686, NULL, 'reviewbot', 1798588468679);
INSERT INTO dbos.operation_outputs VALUES ('started/c1033#0', 1, 'review', 'null', NULL, NULL, 1798588468947, 1798588469451, 'portable_json', 'reviewbot', 1798588469454);
INSERT INTO dbos.operation_outputs VALUES ('7cb794fb-799a-421b-865e-10be2322a90e/0#0', 1, 'command', '{"is_stale":true,"approval":null,"pause":null}', NULL, NULL, 1798588473753, 1798588473882, 'portable_json', 'reviewbot', 1798588473887);
INSERT INTO dbos.queues VALUES ('697e2e73-320d-41bd-b6bb-10bf64d5c155', 'pulls', NULL, 4, NULL, NULL, true, true, 0.15, 1798588451561, 1798588451527, 'reviewbot', 1, NULL, NULL, NULL);
INSERT INTO dbos.queues VALUES ('6cf511f9-1131-4f18-bb38-c2b3554cbe72', 'gpu', 2, NULL, NULL, NULL, true, false, 0.15, 1798588451583, 1798588451582, 'reviewbot', NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_input VALUES ('b2d175fe-660a-4a16-aceb-a1cc9348dfb3/0#0', '{"namedArgs":{},"positionalArgs":["b2d175fe-660a-4a16-aceb-a1cc9348dfb3/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":"59bd7c22a3903a01a76e51e10bb9e2b962c1aaff","comment":null},0]}', 1798588451851);
INSERT INTO dbos.workflow_input VALUES ('c480f564-378c-422a-ae75-f1118a5ae845/0#0', '{"namedArgs":{},"positionalArgs":["c480f564-378c-422a-ae75-f1118a5ae845/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1011,"body":"/reviewbot dismiss set at run time","created_at":1798588457.0,"is_inline":true,"thread":1006}},0]}', 1798588456016);
INSERT INTO dbos.workflow_input VALUES ('9f445328-047f-4701-8007-12ca88402605/0#0', '{"namedArgs":{},"positionalArgs":["9f445328-047f-4701-8007-12ca88402605/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"outsider","is_from_bot":false,"head":"bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","comment":null},0]}', 1798588456114);
INSERT INTO dbos.workflow_input VALUES ('e799b051-b386-427a-995c-e19015dacd66/0#0', '{"namedArgs":{},"positionalArgs":["e799b051-b386-427a-995c-e19015dacd66/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"outsider","is_from_bot":false,"head":"6484f1863d62cf94381471fe0a0d60588862a19d","comment":null},0]}', 1798588456374);
INSERT INTO dbos.workflow_input VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', '{"namedArgs":{},"positionalArgs":["62931fff-d4ce-4565-819b-6185bcf2f8e1/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1018,"body":"/ok to test bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","created_at":1798588460.0,"is_inline":false,"thread":null}},0]}', 1798588456430);
INSERT INTO dbos.workflow_input VALUES ('run/c1018#0', '{"namedArgs":{},"positionalArgs":["c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}', 1798588460227);
INSERT INTO dbos.workflow_input VALUES ('started/c1018#0', '{"namedArgs":{},"positionalArgs":["started/c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}', 1798588461107);
INSERT INTO dbos.workflow_input VALUES ('ended/c1018#0', '{"namedArgs":{},"positionalArgs":["ended/c1018",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":2,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}', 1798588466409);
INSERT INTO dbos.workflow_input VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', '{"namedArgs":{},"positionalArgs":["fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":{"id":1033,"body":"/ok to test 6484f1863d62cf94381471fe0a0d60588862a19d","created_at":1798588468.0,"is_inline":false,"thread":null}},0]}', 1798588467830);
INSERT INTO dbos.workflow_input VALUES ('run/c1033#0', '{"namedArgs":{},"positionalArgs":["c1033",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}', 1798588468455);
INSERT INTO dbos.workflow_input VALUES ('started/c1033#0', '{"namedArgs":{},"positionalArgs":["started/c1033",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":3,"sender":"maintainer","is_from_bot":false,"head":null,"comment":null},0]}', 1798588468687);
INSERT INTO dbos.workflow_input VALUES ('7cb794fb-799a-421b-865e-10be2322a90e/0#0', '{"namedArgs":{},"positionalArgs":["7cb794fb-799a-421b-865e-10be2322a90e/0",{"kind":"comment","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":null,"comment":{"id":1037,"body":"/reviewbot review","created_at":1798588474.0,"is_inline":false,"thread":null}},0]}', 1798588473628);
INSERT INTO dbos.workflow_input VALUES ('4deb7043-3d99-44f8-9720-4205de1d97b4/0#0', '{"namedArgs":{},"positionalArgs":["4deb7043-3d99-44f8-9720-4205de1d97b4/0",{"kind":"refresh","installation":77,"repository":"acme/released","repository_id":3967556775,"number":1,"sender":"outsider","is_from_bot":false,"head":"a142aba1e3266d52981f54ae27c44809cb9b6ebc","comment":null},0]}', 1798588475307);
INSERT INTO dbos.workflow_output VALUES ('b2d175fe-660a-4a16-aceb-a1cc9348dfb3/0#0', 'null', NULL, 1798588455880);
INSERT INTO dbos.workflow_output VALUES ('c480f564-378c-422a-ae75-f1118a5ae845/0#0', 'null', NULL, 1798588457679);
INSERT INTO dbos.workflow_output VALUES ('9f445328-047f-4701-8007-12ca88402605/0#0', 'null', NULL, 1798588459068);
INSERT INTO dbos.workflow_output VALUES ('e799b051-b386-427a-995c-e19015dacd66/0#0', 'null', NULL, 1798588460507);
INSERT INTO dbos.workflow_output VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 'null', NULL, 1798588461211);
INSERT INTO dbos.workflow_output VALUES ('started/c1018#0', 'null', NULL, 1798588462033);
INSERT INTO dbos.workflow_output VALUES ('run/c1018#0', 'null', NULL, 1798588466413);
INSERT INTO dbos.workflow_output VALUES ('ended/c1018#0', 'null', NULL, 1798588467776);
INSERT INTO dbos.workflow_output VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 'null', NULL, 1798588468646);
INSERT INTO dbos.workflow_output VALUES ('started/c1033#0', 'null', NULL, 1798588469459);
INSERT INTO dbos.workflow_status VALUES ('b2d175fe-660a-4a16-aceb-a1cc9348dfb3/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588451848, 1798588455880, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588452743, NULL, 0, '3967556775:1', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588455880, 'null', NULL, NULL, false, 'reviewbot', '8bc174ff-c162-4ae9-b445-bdce06a0e109', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('c480f564-378c-422a-ae75-f1118a5ae845/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588456014, 1798588457679, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588456129, NULL, 0, '3967556775:1', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588457679, 'null', NULL, NULL, false, 'reviewbot', 'ee04ee24-431f-4cc2-b462-e6af59eaf2ad', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('9f445328-047f-4701-8007-12ca88402605/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588456112, 1798588459068, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588456129, NULL, 0, '3967556775:2', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588459068, 'null', NULL, NULL, false, 'reviewbot', 'fd60b5e0-5027-4608-8434-f37ef51a7efb', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('e799b051-b386-427a-995c-e19015dacd66/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588456370, 1798588460507, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588456679, NULL, 0, '3967556775:3', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588460507, 'null', NULL, NULL, false, 'reviewbot', 'e52a88c1-03d1-40ca-bd20-ab9e36494a8c', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588456415, 1798588461211, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588459102, NULL, 0, '3967556775:2', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588461211, 'null', NULL, NULL, false, 'reviewbot', '2b4d8ebd-35f7-49f8-b9df-691aa0918f54', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('started/c1018#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588461095, 1798588462033, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588461367, NULL, 0, '3967556775:2', NULL, NULL, 'run/c1018#0', 'portable_json', NULL, false, false, 1798588462033, 'null', NULL, NULL, false, 'reviewbot', 'feb13189-4ec2-46f4-8a85-530c5f1cc4e6', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('run/c1018#0', 'SUCCESS', 'run', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588460216, 1798588466413, '1', '', NULL, NULL, 1, 'gpu', NULL, NULL, NULL, 1798588460443, NULL, 0, NULL, NULL, NULL, '62931fff-d4ce-4565-819b-6185bcf2f8e1/0#0', 'portable_json', NULL, false, false, 1798588466413, 'null', NULL, NULL, false, 'reviewbot', 'b794de51-57bb-4ec7-9854-f7d01b9f513a', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('ended/c1018#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588466409, 1798588467776, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588466505, NULL, 0, '3967556775:2', NULL, NULL, 'run/c1018#0', 'portable_json', NULL, false, false, 1798588467776, 'null', NULL, NULL, false, 'reviewbot', '069ec4d8-a979-47c2-b036-9edde7162487', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('run/c1033#0', 'PENDING', 'run', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588468444, 1798588468629, '1', '', NULL, NULL, 1, 'gpu', NULL, NULL, NULL, 1798588468629, NULL, 0, NULL, NULL, '5337b851-3fa8-479e-be23-580f2cea260a', 'fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reviewbot', 'c5a0bd13-3098-4d5b-ae58-7797d5883f3a', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('fcc781a1-09b3-40ef-b7f1-b7e7e98fb872/0#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588467830, 1798588468646, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588467927, NULL, 0, '3967556775:3', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798588468646, 'null', NULL, NULL, false, 'reviewbot', 'f5f747fa-8453-4d40-a534-85400a6d61bf', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('started/c1033#0', 'SUCCESS', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588468681, 1798588469459, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588468882, NULL, 0, '3967556775:3', NULL, NULL, 'run/c1033#0', 'portable_json', NULL, false, false, 1798588469459, 'null', NULL, NULL, false, 'reviewbot', 'dd309027-4f8a-4f97-a45d-416a953c5e6a', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('7cb794fb-799a-421b-865e-10be2322a90e/0#0', 'PENDING', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588473627, 1798588473696, '1', '', NULL, NULL, 1, 'pulls', NULL, NULL, NULL, 1798588473696, NULL, 0, '3967556775:1', NULL, 'eba5b85d-644d-4d6d-b5af-646f47c77a40', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reviewbot', '3e4a40b2-0752-425d-839a-287299a1e151', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('4deb7043-3d99-44f8-9720-4205de1d97b4/0#0', 'ENQUEUED', 'handle', NULL, NULL, NULL, NULL, NULL, NULL, 'f0ece89da3b79337', 1798588475307, 1798588475307, '1', '', NULL, NULL, 0, 'pulls', NULL, NULL, NULL, NULL, NULL, 0, '3967556775:1', NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reviewbot', 'c278f424-438f-4b20-b7ab-2942c159ff5b', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.reviewbot_approvals VALUES (3967556775, 2, 'c1018', '{"by":"maintainer","head":"bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78","base_ref":"refs/heads/main","base":"5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0","jobs":["output"],"workflow":"reviewbot-verify.yml","seed":"0f92db5e417c6ece668c07b23a00818a"}', 'done', '{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "staged": false, "repository_url": "http://127.0.0.1:34169/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "rerun", "severity": "blocker", "path": null, "line": null, "symbol": "output", "summary": "The job `output` failed. Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "origin": "introduced", "evidence": [{"text": "The job `output` ran `python train.py` at `bd750cfe5` on CPU.", "place": null}], "actions": [{"text": "Mend the change, and run the job again.", "edits": [], "command": "reviewbot verify --job output", "safe": false, "whole": false}], "fingerprint": "0a284490d56e8486", "excerpt": null, "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [{"job": "output", "kind": "same-output", "status": "failed", "summary": "Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "details": [], "commit": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "device": "CPU", "versions": {}, "command": "python train.py", "seconds": 2.0, "log_tail": null, "url": "http://127.0.0.1:34169/acme/released/actions/runs/1029"}], "submodules": [], "checked": [{"rule": "rerun", "details": []}], "not_checked": [], "not_applicable": [], "disabled": ["ai", "broken-import", "ci-coverage", "claim", "dead-helper", "dropped-patch", "duplicate-definition", "golden-drift", "golden-values", "import-order", "inherited-config", "lint", "merge-conflict", "path-anchoring", "perf-evidence", "stale-gate", "submodule-pin", "topology", "undefined-name", "unread-option", "workflow-context"], "ai": null}', '727a29a102cc55f9ab601184994cd1fd5c0f084b31595e99df36f98bca012a54', 1798588460.0347927);
INSERT INTO public.reviewbot_approvals VALUES (3967556775, 3, 'c1033', '{"by":"maintainer","head":"6484f1863d62cf94381471fe0a0d60588862a19d","base_ref":"refs/heads/main","base":"5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0","jobs":["output"],"workflow":"reviewbot-verify.yml","seed":"a2a48b6fe25677f0c6be0ace7d8f58d3"}', 'running', NULL, '98a8bc4d56efa4050e4f58170f9c4ba3210a2298ece2c70ecd91c6eba178209f', 1798588468.388067);
INSERT INTO public.reviewbot_dismissals VALUES (3967556775, 1, '8c89350763bc84e7', 'maintainer', 'set at run time', '59bd7c22a3903a01a76e51e10bb9e2b962c1aaff');
INSERT INTO public.reviewbot_heads VALUES (3967556775, 2, 'bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78', 1798588458, false);
INSERT INTO public.reviewbot_heads VALUES (3967556775, 3, '6484f1863d62cf94381471fe0a0d60588862a19d', 1798588459, false);
INSERT INTO public.reviewbot_heads VALUES (3967556775, 1, '59bd7c22a3903a01a76e51e10bb9e2b962c1aaff', 1798588452, true);
INSERT INTO public.reviewbot_heads VALUES (3967556775, 1, 'a142aba1e3266d52981f54ae27c44809cb9b6ebc', 1798588476, false);
INSERT INTO public.reviewbot_reviews VALUES (3967556775, 2, '1183b433de6c2271f8e465f12f3a647ae16cf457823f05ccd98091f3dc32586ba3121efbbacf4de7352748e46ccf504c378ebb7899e75d0db5f631b50425c3c3', '{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "staged": false, "repository_url": "http://127.0.0.1:34169/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "rerun", "severity": "blocker", "path": null, "line": null, "symbol": "output", "summary": "The job `output` failed. Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "origin": "introduced", "evidence": [{"text": "The job `output` ran `python train.py` at `bd750cfe5` on CPU.", "place": null}], "actions": [{"text": "Mend the change, and run the job again.", "edits": [], "command": "reviewbot verify --job output", "safe": false, "whole": false}], "fingerprint": "0a284490d56e8486", "excerpt": null, "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [{"job": "output", "kind": "same-output", "status": "failed", "summary": "Base and head differ in 1 place. First: in `stdout`, the value is `1` at base and `2` at head.", "details": [], "commit": "bd750cfe5ba710c6a3d627bf7bd51f5ebc4ecc78", "device": "CPU", "versions": {}, "command": "python train.py", "seconds": 2.0, "log_tail": null, "url": "http://127.0.0.1:34169/acme/released/actions/runs/1029"}], "submodules": [], "checked": [{"rule": "rerun", "details": []}, {"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}', '713859b625461cf2dc6ae9cac846d110c26fcbeb54fb6d788cdb1630f4074ac0', false, 1798588467.753522);
INSERT INTO public.reviewbot_reviews VALUES (3967556775, 3, '096ac40b2e55c80990f73e14bf7df259415870c121d4044a08f00a37a2ff12e471c00d03d37c6ed7d27e44e595f9a214e560157cc0b59ce171d44f1be6f4c6a2', '{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "6484f1863d62cf94381471fe0a0d60588862a19d", "staged": false, "repository_url": "http://127.0.0.1:34169/acme/released", "files_changed": 1, "packs": [], "findings": [], "waived": [], "claims": [], "runs": [], "submodules": [], "checked": [{"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "rerun", "reason": "only `reviewbot verify` runs jobs"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}', '70c2be87fe679b2404050b9350347ae01c237a510adf96f5f01f36410fd28f86', false, 1798588460.4122071);
INSERT INTO public.reviewbot_reviews VALUES (3967556775, 1, '4f99df24d4f1b0729a3f93a8a59d27d0a2a9de81b539d69b6a396a37904d94c271c00d03d37c6ed7d27e44e595f9a214e560157cc0b59ce171d44f1be6f4c6a2', '{"schema_version": 1, "base": "5328a2b7b8c2e20403fd6d9d36ef6547ba28aba0", "head": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "staged": false, "repository_url": "http://127.0.0.1:34169/acme/released", "files_changed": 1, "packs": [], "findings": [{"rule": "undefined-name", "severity": "blocker", "path": "rates.py", "line": 1, "symbol": "decay", "summary": "`decay` is used, but nothing imports or defines it.", "origin": "introduced", "evidence": [{"text": "The module''s top level uses `decay`: `A = 2 * decay`", "place": {"path": "rates.py", "line": 1, "end_line": null, "commit": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "repository_url": null, "submodule": null}}, {"text": "Python raises `NameError` on reaching that line.", "place": null}], "actions": [{"text": "Import or define `decay`, or remove its uses.", "edits": [], "command": null, "safe": false, "whole": false}], "fingerprint": "7dc6202ee16773f2", "excerpt": "A = 2 * decay", "group": null, "written_by": null}, {"rule": "undefined-name", "severity": "blocker", "path": "rates.py", "line": 2, "symbol": "injected", "summary": "`injected` is used, but nothing imports or defines it.", "origin": "introduced", "evidence": [{"text": "The module''s top level uses `injected`: `B = 2 * injected`", "place": {"path": "rates.py", "line": 2, "end_line": null, "commit": "59bd7c22a3903a01a76e51e10bb9e2b962c1aaff", "repository_url": null, "submodule": null}}, {"text": "Python raises `NameError` on reaching that line.", "place": null}], "actions": [{"text": "Import or define `injected`, or remove its uses.", "edits": [], "command": null, "safe": false, "whole": false}], "fingerprint": "8c89350763bc84e7", "excerpt": "B = 2 * injected", "group": null, "written_by": null}], "waived": [], "claims": [], "runs": [], "submodules": [], "checked": [{"rule": "broken-import", "details": []}, {"rule": "claim", "details": []}, {"rule": "dead-helper", "details": []}, {"rule": "dropped-patch", "details": []}, {"rule": "duplicate-definition", "details": []}, {"rule": "golden-drift", "details": []}, {"rule": "golden-values", "details": []}, {"rule": "import-order", "details": []}, {"rule": "inherited-config", "details": []}, {"rule": "lint", "details": []}, {"rule": "merge-conflict", "details": []}, {"rule": "path-anchoring", "details": []}, {"rule": "perf-evidence", "details": []}, {"rule": "stale-gate", "details": []}, {"rule": "submodule-pin", "details": []}, {"rule": "undefined-name", "details": []}, {"rule": "unread-option", "details": []}, {"rule": "workflow-context", "details": []}], "not_checked": [], "not_applicable": [{"rule": "ci-coverage", "reason": "no map from paths to labels is set"}, {"rule": "rerun", "reason": "only `reviewbot verify` runs jobs"}, {"rule": "topology", "reason": "no framework is declared"}, {"rule": "ai", "reason": "the Claude pass was not asked for"}], "disabled": [], "ai": null}', NULL, true, 1798588474.8871582);
INSERT INTO public.reviewbot_version VALUES (1);
INSERT INTO public.reviewbot_workers VALUES ('f0ece89da3b79337', 3, NULL);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.reviewbot_approvals
    ADD CONSTRAINT reviewbot_approvals_pkey PRIMARY KEY (repository, number, id);
ALTER TABLE ONLY public.reviewbot_dismissals
    ADD CONSTRAINT reviewbot_dismissals_pkey PRIMARY KEY (repository, number, fingerprint);
ALTER TABLE ONLY public.reviewbot_groups
    ADD CONSTRAINT reviewbot_groups_pkey PRIMARY KEY (repository, number, head);
ALTER TABLE ONLY public.reviewbot_heads
    ADD CONSTRAINT reviewbot_heads_pkey PRIMARY KEY (repository, number, sha);
ALTER TABLE ONLY public.reviewbot_reviews
    ADD CONSTRAINT reviewbot_reviews_pkey PRIMARY KEY (repository, number);
ALTER TABLE ONLY public.reviewbot_workers
    ADD CONSTRAINT reviewbot_workers_pkey PRIMARY KEY (id);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX ix_reviewbot_groups_head ON public.reviewbot_groups USING btree (head);
CREATE INDEX ix_reviewbot_heads_sha ON public.reviewbot_heads USING btree (sha);
CREATE TRIGGER dbos_notifications_trigger AFTER INSERT ON dbos.notifications FOR EACH ROW EXECUTE FUNCTION dbos.notifications_function();
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
