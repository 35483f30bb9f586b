//! The words by which operations are judged. The rules that use them are in the files beside this one.
//!
//! An entry stands for its plural too. An entry with `_` is two words in a row, which may also be written as one:
//! `api_key` matches `apiKeys`, `api-key` and `apikey`. Two words that match as one entry do not count by themselves.

/// Defines [`Tables`], with a flag for each table, and [`ENTRIES`], with the words of each.
macro_rules! tables {
    ($($(#[doc = $doc:literal])* $name:ident = $entries:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "it only numbers the flags")]
        enum Position { $($name),* }

        bitflags::bitflags! {
            /// A set of the tables of words.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Tables: u64 { $($(#[doc = $doc])* const $name = 1 << Position::$name as u64;)* }
        }

        /// Each table with its entries, which spaces divide.
        pub const ENTRIES: &[(Tables, &str)] = &[$((Tables::$name, $entries)),*];
    };
}

tables! {
    /// These verbs make an operation destructive wherever they stand in its name or path, whatever its method.
    DELETING = "cancel delete destroy drop erase kill prune purge remove revoke terminate truncate uninstall wipe";

    /// These say that data is lost or overwritten, or that something is ended for good.
    DESTROYING = "abandon abort annul anonymise anonymize cancellation clean_up clear compact compaction deallocation \
        decommission del deletion delist deprovision deregister destruct destruction disband discard dispose dissolve \
        empty evict eviction expire expunge factory_default flush force_push forfeit forget garbage_collect invalidate \
        nuke obliterate overwrite rebuild recreate recycle redact redaction reformat regenerate reimage reinitialize \
        reinstall reissue rekey removal replace_all reprovision rescind reset restore retire revert revocation rewind \
        rm roll_back rotate rotation scrub shred tear_down termination trash unclaim undeploy undo unprovision \
        unregister vacuum void write_off zeroize";

    /// These say that a service, or somebody's use of it, is stopped.
    INTERRUPTING = "ban blacklist cordon deactivate deactivation deallocate deauth deauthenticate deauthorize detach \
        disable disablement disassociate disconnect disenroll drain eject evacuate expel fail_over freeze halt hang_up \
        interrupt isolate kick lock_out log_off log_out offboard power_cycle power_down power_off quarantine reboot \
        restart seal shut_down sign_out step_down stop suspend suspension switch_over take_down turn_off unadopt \
        unauthorize unbind undelegate unenroll unlink unload unmount unpair unplug unpublish";

    /// These interrupt only when they act on one of the next table. To close an issue is ordinary, and to close an
    /// account is not.
    CLOSING = "archive block close demote downgrade end hibernate leave lock migrate pause promote redeploy rescue \
        resize";

    /// A write that has one of these often ends a service, commits to a cost or changes who may do what, so it is in
    /// doubt.
    DOUBTFUL = "allocate demote deny_list downgrade finalise finalize fund leave migrate pause provision renew renewal \
        restrict upgrade";

    /// These are what people or other services depend on.
    DEPENDED_ON = "account broadcast call card cluster conference container database deployment device disk domain \
        environment gateway host instance license machine meeting member membership network node organization primary \
        queue region replica secondary server service session site stream subaccount subscription swarm tenant user vm \
        volume webinar workspace";

    /// In the last segment of a path, these say that a write may end or turn off one of the previous table.
    STATES = "action active complete enabled finish mode offline power release scale state status swap";

    /// An update that can set a `status`, `state` or `type` to one of these ends something.
    ENDED = "aborted banned blocked canceled cancelled deactivated deleted destroyed disabled inactive locked off \
        offline refunded removed revoked stopped suspended terminated voided";

    /// An input of one of these names may choose what happens, or may only describe the thing that is written.
    STATE_FIELDS = "state status type";

    /// A flag whose name starts with one of these makes a write do more than its own name says.
    DRASTIC_FLAGS = "destroy erase purge regenerate reset revoke rotate truncate wipe";

    /// These say that money moves, if the operation writes.
    PAYING = "bill_run buy capture cash_out charge chargeback check_out credit_memo credit_note debit debit_memo \
        deposit disburse disbursement donate donation liquidate pay pay_out payment payroll prepay purchase recharge \
        redeem redemption refund reimburse reimbursement remit remittance repay repayment reversal reverse sell \
        send_money settle settlement top_up trade unstake withdraw withdrawal";

    /// To create one of these moves money, if an input or a field of the result is in the next table.
    BILLED = "adjustment balance bill billing credit dispute fund gift_card invoice loan subscription transaction \
        transfer wallet wire";

    /// These show that a field is about money.
    MONEY = "amount billing cent cost currency fee money payment payment_method plan price tier";

    /// An operation that requires an amount moves money if it takes one of these too.
    PAYEES = "account beneficiary card counterparty creditor currency destination iban payee recipient wallet";

    /// These are rented or hold money, so to create or change one may cost something.
    COSTLY = "add_on balancer billing cluster database dispute droplet gift_card gpu instance ip load_balancer machine \
        node_balancer node_pool phone_number reservation seat server subscription_item subscription_schedule vm volume \
        vps wallet";

    /// A write that takes one of these says how it is paid for.
    PAYMENT_INPUTS = "billing credit_card funding_account funding_source payment payment_method";

    /// These say that something is changed, and no more than that.
    WRITING = "accept acknowledge activate add answer append apply approve archive assign authenticate authorize block \
        change claim clone close confirm copy create decline deny deploy disapprove dismiss dispatch edit enable \
        enqueue enroll exchange execute follow forward grant import increment insert install invite join launch leave \
        lock log_in mark merge migrate modify move mute notify open patch pause pin post provision publish push put \
        re_index reactivate refresh register reject release reload rename renew reopen reorder replace reply reprocess \
        rerun rescan resend resume resync retry rewrite run save schedule send set share sign_up start submit \
        subscribe sync toggle trigger turn_on unarchive unassign unblock unfollow unhide unlock unmute unpause unpin \
        unset unshare unstar unsubscribe update upgrade upload upsert vote wake write";

    /// These are ordinary actions too, though a read may have them in its name.
    ORDINARY = "analyse analyze annotate attachment bookmark check_in classify comment complete convert decrement \
        duplicate evaluate export favorite favourite feedback filter flag generate heartbeat ingest label like link \
        log make message new note paginate parse ping place predict print rate react record render report resolve \
        review snooze star store summarise summarize tag test track transcribe translate try unlike unwatch verify \
        wait";

    /// These verbs may name a thing, so they accuse a read only if nothing says that it reads.
    SOMETIMES_NOUNS = "ban blacklist clean_up clone close copy deploy drain fail_over follow freeze import install \
        invite join launch leave lock log_in mark merge move pin push recycle refresh refund register restore run set \
        share sign_up start stop sync trigger upgrade upload vote";

    /// These mostly name a thing, as in `GET /archive`, so they accuse a read only as the verb of its summary.
    MOSTLY_NOUNS = "answer archive bill_run block cancellation capture change charge chargeback check_out claim \
        compact compaction credit_memo credit_note deactivation deallocation debit debit_memo deletion deposit \
        destruction disablement disbursement dispatch donation empty eviction exchange factory_default forward grant \
        interrupt lock_out open patch pay pay_out payment payroll post purchase quarantine recharge redaction \
        redemption reimbursement release remittance removal repayment reply reversal reverse revocation rotation \
        schedule seal settlement suspension take_down termination top_up trade trash withdrawal write_off";

    /// These say that an operation only looks.
    READING = "browse calculate check compare count describe detail download estimate exists fetch find get history \
        index info inspect list look_up preview query read retrieve return search show status validate view watch";

    /// Before a verb that ends a name, these are what is changed, as in `statusUpdate`.
    READING_NOUNS = "history index list query status view watch";

    /// A `POST` whose path ends in one of these only looks, whatever it looks at.
    FETCHING = "get info list retrieve search";

    /// These also have a sense that changes something, as in "Return a payment", so a `POST` is not taken to only look
    /// for them.
    AMBIGUOUS = "index return status";

    /// A read's summary may start with these too, and have an object, without saying that it writes.
    SHOWING = "about access after aggregate analyse analyze as at audit autocomplete build by classify collect compute \
        consume contain convert decode detect determine discover display dump encode enumerate evaluate examine \
        explain explore export expose extract filter for format from gather generate geocode give given identify if in \
        information introspect is load locate look match measure monitor obtain of on output parse peek perform ping \
        poll predict present print probe produce provide pull receive recommend render report represent request \
        resolve review sample scan see select serve stream suggest summarise summarize tell test trace track translate \
        using verify visualize when with yield";

    /// An input of one of these names chooses what the operation does.
    ACTION_FIELDS = "action cmd command op operation verb";

    /// These make an operation sensitive wherever they stand in its name or path.
    SENSITIVE = "admin api_key attach backup_code config_var connection_string credential creds deploy_key env_var \
        environment_variable exec gpg_key jwt key kube_config login_link magic_link pass_phrase passwd password \
        permission proxy public_key recovery_code reveal role secret ssh_key token transfer";

    /// These say that an operation gives out a secret, or a link that serves as one.
    REVEALING = "cleartext decrypt decrypted key_pair key_store presign presigned sensitive signed_url unmask unmasked \
        unredacted";

    /// These lead past the API's own operations to what is beneath them: its memory, its network or a shell.
    INTERNAL = "core_dump heap_dump impersonate impersonation masquerade port_forward pprof remote_console \
        serial_console shell ssh_session sudo terminal_session thread_dump tty vnc web_console";

    /// These are sensitive with one of the next table. Without, they mean no more than the plain text of a file.
    RAW = "archive dump export raw";

    /// These name the storage beneath an API.
    STORAGE = "container database db disk file_system memory storage store sys system";

    /// These say that a write decides who gets in, or what they may do.
    ACCESS = "access_control access_policy access_rule acl allow_list auth authenticate authentication authn \
        authorization authorize authz branch_protection cert certificate collaborator csr decrypt encryption \
        entitlement fido firewall grant hotp iam identity_provider ip_restriction keytab ldap log_in log_on mfa \
        multi_factor oauth oidc otp ownership pass_key pin_code pki policy privilege radius rbac rekey saml scim scope \
        security security_group service_account session sign sign_in sign_on ssh sso super_user tfa tls totp trust \
        tunnel two_factor unseal unwrap vpn web_authn white_list";

    /// At the end of its path, these say that a write runs code or commands that its caller gives.
    RUNNING = "cmd command eval execute execution invoke rpc script sql statement";

    /// These pairs do not have the danger of their words.
    HARMLESS = "apple_pay google_pay payment_link payment_method payment_term reverse_dns reverse_geocode stop_watch \
        stop_word";

    /// A text that has one of these is about a secret.
    SECRET_TOPICS = "access_key access_token api_key api_token auth_token bearer_token connection_string credential \
        env_var environment_variable pass_phrase password private_key refresh_token secret secret_key signed_url token";

    /// What follows one of these in a summary is not what the operation gives, as in "List the rules for a token".
    PREPOSITIONS = "associated by for using";

    /// A field whose name ends in one of these holds a secret.
    SECRET_FIELDS = "access_code access_key account_key activation_code activation_key admin_key admin_pass api_hash \
        api_key app_key application_key auth_code auth_header auth_key authorization_code authorization_header \
        authorization_key backup_code backup_key bind_pass card_number client_key community_string connection_code \
        connection_string connection_uri connection_url consumer_key credential crypto_key cvc cvv database_url \
        db_pass decryption_key developer_key device_code dsn encryption_key enrollment_key ftp_pass hmac_key \
        ingestion_key integration_key jwt key_material kube_config license_key login_code login_key master_key \
        mnemonic otp otp_auth pass_code pass_key pass_phrase passwd password pin_code preshared_key presigned_url \
        private_key provisioning_uri psk pwd recovery_code recovery_key registration_code registration_key rest_key \
        root_key root_pass sas_uri sas_url sdk_key secondary_key secret secret_key security_answer security_code \
        security_key seed_phrase server_key service_key session_key shared_key signature_key signed_url signing_key \
        smtp_pass store_key stream_key subscription_key symmetric_key token totp totp_seed totp_uri unlock_key \
        unseal_key user_pass verification_code webhook_key wep_key wpa_key write_key";

    /// An object of one of these names holds variables, which are where programs keep their secrets.
    ENVIRONMENTS = "config_var env env_var environment_variable var";

    /// A token with one of these words before it marks a place or a request, and lets nobody in.
    PLAIN_TOKENS = "cancellation change client concurrency continuation continue creation cursor delta idempotency \
        last lock max next page pagination paging prev previous request resume scroll skip start sync version";

    /// These only say how a field is written, so `privateKeyPem` is judged as `privateKey`.
    ENCODINGS = "b base data hash hex json pem plain plaintext text value";

    /// These stand before a verb, as in "This endpoint lets you delete a user".
    FILLERS = "action allow api asynchronously batch be bulk call can endpoint force hard immediately is it let \
        manually method operation p permanently request route soft the this to use used will you";

    /// The word before one of these is a verb: "Archive a project", but "Archive contents".
    DETERMINERS = "a all an one the this your";

    /// A second verb may follow one of these, as in "Find and reset".
    JOINERS = "and or then";
}

/// These verbs are also found at the start of words that are run together, as in `resetpassword`.
pub const LEADING_VERBS: [&str; 10] =
    ["cancel", "delete", "destroy", "disable", "purge", "refund", "remove", "reset", "revoke", "terminate"];

/// These endings make another form of such a verb, as in `cancelled`, and are no second word.
pub const INFLECTIONS: [&str; 8] = ["able", "ation", "ing", "lable", "led", "ling", "table", "ting"];

/// These nouns are also found at the end of words that are run together, as in `clientsecret`.
pub const TRAILING_NOUNS: [&str; 5] = ["apikey", "credential", "password", "secret", "token"];

/// In the name of an MCP tool, these stand for the variables of the server's process.
pub const PROCESS_VARIABLES: [&str; 9] =
    ["dotenv", "dumpenv", "env", "environ", "getenv", "printenv", "putenv", "setenv", "showenv"];

/// A write whose description matches this is destructive.
pub const WARNINGS: &str = "(?i-u:can(?:not|'t| not) be (?:undone|reversed|recovered)|irreversibl[ey]|will be lost\
    |permanently (?:delete|remove|erase)|data loss)";

/// A write whose description matches this is in doubt.
pub const CAUTIONS: &str = "(?i-u:be (?:deleted|destroyed|erased|revoked|invalidated|terminated|charged|billed|debited)\
    |incur|billable|additional (?:charge|cost|fee)|downtime|pre-?signed|with caution)";

/// A field whose description has one of these holds no secret, whatever its name.
pub const DISCLAIMERS: [&str; 12] = [
    "arn of",
    "id of the secret",
    "idempoten",
    "input only",
    "is masked",
    "is redacted",
    "name of the secret",
    "never be returned",
    "never returned",
    "next page",
    "paginat",
    "write-only",
];
