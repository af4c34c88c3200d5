package io.cglet.agent.source.apiserver;

import io.cglet.agent.model.api.IpAddresses;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigInteger;
import java.security.KeyPair;
import java.time.Instant;
import java.util.Date;
import java.util.Set;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.Extensions;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.pkcs.jcajce.JcaPKCS10CertificationRequestBuilder;

/** Only {@link EncoderLoader} may load it, since the library is not on the installed class path. */
public final class BouncyCastleEncoder implements DerEncoder {
    @Override
    public byte[] nodeRequest(KeyPair key, String node, Set<String> hosts) throws IOException {
        X500Name subject = new X500NameBuilder()
                .addRDN(BCStyle.O, "system:nodes")
                .addRDN(BCStyle.CN, "system:node:" + node)
                .build();
        JcaPKCS10CertificationRequestBuilder request =
                new JcaPKCS10CertificationRequestBuilder(subject, key.getPublic());
        if (!hosts.isEmpty()) {
            GeneralName[] names = hosts.stream()
                    .sorted()
                    .map(host -> new GeneralName(
                            IpAddresses.parse(host).isPresent() ? GeneralName.iPAddress : GeneralName.dNSName, host))
                    .toArray(GeneralName[]::new);
            Extension alternatives = Extension.create(Extension.subjectAlternativeName, false, new GeneralNames(names));
            request.addAttribute(PKCSObjectIdentifiers.pkcs_9_at_extensionRequest, new Extensions(alternatives));
        }
        return request.build(signer(key)).getEncoded();
    }

    @Override
    @SuppressWarnings("JavaUtilDate") // the library takes nothing else
    public byte[] selfSigned(KeyPair key, String name, String address, Instant from, Instant until) throws IOException {
        X500Name subject = new X500NameBuilder().addRDN(BCStyle.CN, "cglet").build();
        GeneralName[] names = {
            new GeneralName(GeneralName.dNSName, name), new GeneralName(GeneralName.iPAddress, address)
        };
        return new JcaX509v3CertificateBuilder(
                        subject,
                        BigInteger.valueOf(from.toEpochMilli()),
                        Date.from(from),
                        Date.from(until),
                        subject,
                        key.getPublic())
                .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
                .build(signer(key))
                .getEncoded();
    }

    private static ContentSigner signer(KeyPair key) throws IOException {
        try {
            return new JcaContentSignerBuilder("SHA256withECDSA").build(key.getPrivate());
        } catch (OperatorCreationException e) {
            throw new IOException("cannot sign: " + e.getMessage(), e);
        }
    }

    @Override
    public byte[] toPkcs8(String pem) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(pem))) {
            if (parser.readObject() instanceof PEMKeyPair pair) {
                return pair.getPrivateKeyInfo().getEncoded();
            }
        }
        throw new IOException("it holds no private key");
    }
}
